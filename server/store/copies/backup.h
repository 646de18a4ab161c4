#pragma once

#include "qbound/v1/backup.pb.h"
#include "server/store/registry.h"

namespace qbound {

// Copies the stores into a folder that opens as a data directory. It appears whole or not at all.
absl::StatusOr<v1::BackupResponse> Backup(Registry& registry, const std::string& name,
                                          const Cancelled& cancelled, bool replace = false);

}  // namespace qbound
