#pragma once

#include <vector>

#include "qbound/stored/v1/stored.pb.h"
#include "storage/database.h"

namespace qbound::storage {

struct SnapshotEntry {
  uint64_t id = 0;
  std::string name;
  stored::v1::SnapshotHeader header;
};

// One store's snapshots. One thread at a time may use it.
class SnapshotFile {
 public:
  static constexpr int kUnnamedKept = 2;

  static absl::StatusOr<SnapshotFile> Open(const std::filesystem::path& path);

  // Writes all or nothing, fills in the sizes of the header's parts, and prunes the unnamed.
  // DATA_LOSS if the file is too damaged for that.
  absl::StatusOr<SnapshotEntry> Write(const std::string& name, stored::v1::SnapshotHeader header,
                                      const std::vector<std::string>& parts);

  // Newest first, without those whose header is damaged.
  absl::StatusOr<std::vector<SnapshotEntry>> List();

  // DATA_LOSS if any byte is damaged.
  absl::StatusOr<std::vector<std::string>> ReadParts(const SnapshotEntry& entry);

  absl::Status Delete(uint64_t id);

 private:
  SnapshotFile(std::filesystem::path path, std::unique_ptr<SQLite::Database> database)
      : path_(std::move(path)), database_(std::move(database)) {}

  std::filesystem::path path_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace qbound::storage
