#pragma once

#include "storage/log_file.h"

namespace qbound::storage {

// Passes on each batch of a damaged log that is still whole, in order, and returns what was lost.
absl::StatusOr<std::vector<std::string>> SalvageLog(const std::filesystem::path& path,
                                                    const BatchSink& sink);

}  // namespace qbound::storage
