#pragma once

#include "qbound/v1/log.pb.h"
#include "server/store/store.h"

// Reading, excluding and including the transitions that a selection names.

namespace qbound {

// `write` returns false if the reader has gone.
absl::Status ReadSelection(Store& store, const v1::Selection& selection,
                           const std::function<bool(const v1::ReadTransitionsResponse&)>& write);

absl::Status Exclude(Store& store, const v1::Selection& selection);
absl::Status Include(Store& store, const v1::Selection& selection);

}  // namespace qbound
