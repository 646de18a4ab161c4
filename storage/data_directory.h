#pragma once

#include <mutex>
#include <vector>

#include "qbound/stored/v1/stored.pb.h"
#include "storage/database.h"

namespace qbound::storage {

using Record = stored::v1::Record;

// A server's files: the catalogue, and a log, snapshots and pins for each store, named by the
// store's number. Thread-safe.
//
// A number without a name is a store that is being made or deleted. Its files are removed on
// opening, so a crash leaves each store whole or gone.
class DataDirectory {
 public:
  struct Entry {
    int64_t number = 0;
    std::string name;
    absl::StatusOr<Record> record;  // DATA_LOSS if it is damaged
  };

  // Makes the directory if need be, and holds it against any other process.
  static absl::StatusOr<std::unique_ptr<DataDirectory>> Open(const std::filesystem::path& path);
  ~DataDirectory();

  absl::StatusOr<std::vector<Entry>> List();

  // A number that has never been used.
  absl::StatusOr<int64_t> Reserve();
  // Gives a number its name and record. Another number with that name loses it in the same step.
  absl::Status Put(int64_t number, const std::string& name, const Record& record);
  // Takes a number's name away. From then on the store is gone.
  absl::Status Retire(int64_t number);
  // Removes the files of a number that has no name.
  void Purge(int64_t number);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path FilePath(int64_t number, const std::string& kind) const;
  std::filesystem::path LogPath(int64_t number) const { return FilePath(number, "log"); }
  std::filesystem::path SnapshotPath(int64_t number) const { return FilePath(number, "snapshots"); }
  std::filesystem::path PinPath(int64_t number) const { return FilePath(number, "pins"); }

 private:
  explicit DataDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Lock();
  absl::Status PurgeUnnamed();
  absl::Status Execute(const char* sql, int64_t number);

  std::filesystem::path path_;
  int lock_ = -1;
  std::mutex mutex_;
  std::unique_ptr<SQLite::Database> catalogue_;
};

}  // namespace qbound::storage
