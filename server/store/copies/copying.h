#pragma once

#include "qbound/v1/backup.pb.h"
#include "server/store/registry.h"
#include "storage/export_file.h"

// The ways in which a store's log is copied. Each streams it, and makes all of its result or none.

namespace qbound {

absl::StatusOr<std::shared_ptr<Store>> RestoreSnapshot(Registry& registry, Store& source,
                                                       const std::string& snapshot,
                                                       const std::string& new_store);

// `write` returns false if the reader has gone.
absl::Status ExportStore(Store& store, const std::function<bool(std::string)>& write);

// Passes an export's batches to the sink and its pins, of up to `pin_bytes`, to `pins`, with its
// snapshot as one without a name. Gives its record if the whole of it is sound.
absl::StatusOr<storage::Record> ReadExport(storage::ExportReader& reader,
                                           const storage::BatchSink& sink, size_t pin_bytes,
                                           std::vector<StoredPin>& pins);

absl::StatusOr<std::shared_ptr<Store>> ImportStore(Registry& registry, const std::string& name,
                                                   storage::ExportReader::Source source);

absl::StatusOr<v1::BackupResponse> Backup(Registry& registry, const std::string& name,
                                          const Cancelled& cancelled, bool replace = false);

absl::StatusOr<v1::SalvageStoreResponse> Salvage(Registry& registry,
                                                 const v1::SalvageStoreRequest& request);

}  // namespace qbound
