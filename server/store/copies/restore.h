#pragma once

#include "server/store/registry.h"

namespace qbound {

// Makes a new store of a snapshot and of the log up to it, wholly or not at all.
absl::StatusOr<std::shared_ptr<Store>> RestoreSnapshot(Registry& registry, Store& source,
                                                       const std::string& snapshot,
                                                       const std::string& new_store);

}  // namespace qbound
