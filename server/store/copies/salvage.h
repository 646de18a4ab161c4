#pragma once

#include "qbound/v1/backup.pb.h"
#include "server/store/registry.h"

namespace qbound {

// Replaces a damaged store by what is still whole of its log and its pins.
absl::StatusOr<v1::SalvageStoreResponse> Salvage(Registry& registry,
                                                 const v1::SalvageStoreRequest& request);

}  // namespace qbound
