#pragma once

#include <functional>
#include <vector>

#include "server/store/versions/pin.h"
#include "storage/data_directory.h"
#include "storage/log_file.h"

namespace qbound {

// What a new store's files are made from.
struct Contents {
  // Passes the log's batches to the sink, then gives the record.
  std::function<absl::StatusOr<storage::Record>(const storage::BatchSink&)> fill;
  std::vector<std::pair<std::string, Memory>> snapshots;
  std::vector<StoredPin> pins;  // `fill` may add to them
  // In place of all else: writes the files of that number itself, then gives the record.
  std::function<absl::StatusOr<storage::Record>(int64_t number)> files;
};

// Writes a whole store into `directory` under a new number, or leaves it as it was.
absl::StatusOr<storage::DataDirectory::Entry> WriteStore(storage::DataDirectory& directory,
                                                         const std::string& name,
                                                         const Contents& contents);

}  // namespace qbound
