#pragma once

#include "server/store/registry.h"
#include "storage/export_file.h"

// A store as one stream of bytes, out and in. An import makes all of its store or none.

namespace qbound {

// `write` returns false if the reader has gone.
absl::Status ExportStore(Store& store, const std::function<bool(std::string)>& write);

// Passes an export's batches to the sink and its pins, of up to `pin_bytes`, to `pins`, with its
// snapshot as one without a name. Gives its record if the whole of it is sound.
absl::StatusOr<storage::Record> ReadExport(storage::ExportReader& reader,
                                           const storage::BatchSink& sink, size_t pin_bytes,
                                           std::vector<StoredPin>& pins);

absl::StatusOr<std::shared_ptr<Store>> ImportStore(Registry& registry, const std::string& name,
                                                   storage::ExportReader::Source source);

}  // namespace qbound
