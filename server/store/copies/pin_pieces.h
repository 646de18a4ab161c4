#pragma once

#include "server/store/versions/pin.h"

// Pins as an export holds them: in pieces, as an entry's size is limited. A snapshot of the
// store's learners travels likewise, as a pin without a name.

namespace qbound {

absl::Status ExportPins(const std::vector<StoredPin>& pins,
                        const std::function<absl::Status(const stored::v1::ExportEntry&)>& put);

// Adds the next piece to `pins`. INVALID_ARGUMENT if it does not fit in, and RESOURCE_EXHAUSTED if
// they outgrow `max_bytes`.
absl::Status ImportPinPiece(const stored::v1::PinPiece& piece, const storage::Record& record,
                            size_t max_bytes, std::vector<StoredPin>& pins);

}  // namespace qbound
