#pragma once

#include <filesystem>
#include <mutex>

#include "server/store/learning/study.h"
#include "storage/snapshot_file.h"

namespace qbound {

// A store's snapshots. Thread-safe.
class SnapshotKeeper {
 public:
  SnapshotKeeper(std::string store, std::filesystem::path path)
      : store_(std::move(store)), path_(std::move(path)) {}

  // ALREADY_EXISTS if the name, when there is one, is taken. A file that is too damaged to write
  // is set aside and begun again: the log can stand in for it.
  absl::StatusOr<storage::SnapshotEntry> Keep(const std::string& name, const Memory& memory);

  absl::StatusOr<std::vector<storage::SnapshotEntry>> List();
  // These two take a name or an id.
  absl::StatusOr<Memory> Recall(const std::string& snapshot);
  absl::Status Delete(const std::string& snapshot);

  // The newest whole snapshot that was learned under `syllabus`, if there is one. DATA_LOSS if any
  // snapshot has seen more than the log's `transitions`, as the log has then lost its end.
  absl::StatusOr<std::optional<Memory>> Newest(const Syllabus& syllabus, uint64_t transitions);

  // Waits for a snapshot in progress, and refuses later ones.
  void Close();

 private:
  absl::StatusOr<storage::SnapshotFile> OpenFile() const;
  absl::StatusOr<storage::SnapshotEntry> Write(const std::string& name, const Memory& memory);
  absl::StatusOr<storage::SnapshotEntry> Find(storage::SnapshotFile& file,
                                              const std::string& snapshot) const;

  const std::string store_;
  const std::filesystem::path path_;
  std::mutex mutex_;
  bool closed_ = false;
};

}  // namespace qbound
