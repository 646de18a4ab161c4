#pragma once

#include <memory>

#include "server/store/host.h"
#include "storage/log_file.h"

namespace qbound {

// What became of a batch. The other fields may be read once `done` is true.
struct Receipt {
  std::atomic<bool> done = false;
  absl::Status status;       // OK means on disk
  uint64_t transitions = 0;  // the log's length then
};

// The queue in front of a log. Whoever flushes commits all that waits in one transaction, so many
// writers share one sync. Thread-safe.
class Journal : public std::enable_shared_from_this<Journal> {
 public:
  // `on_commit` is told how each transaction went.
  Journal(Host& host, std::shared_ptr<storage::LogFile> log,
          std::function<void(const absl::Status&)> on_commit)
      : host_(host), log_(std::move(log)), on_commit_(std::move(on_commit)) {}

  // Returns the log's length once the batch is on disk.
  absl::StatusOr<uint64_t> Write(storage::Batch batch);

  // Returns at once, and has the batch written soon. A full queue refuses it.
  std::shared_ptr<const Receipt> WriteSoon(storage::Batch batch);

  // Afterwards, the receipt of every earlier batch is done.
  void Flush();

  // Writes what waits, and refuses later batches with `reason`.
  void Close(absl::Status reason);

 private:
  std::shared_ptr<Receipt> Enqueue(storage::Batch batch, bool bounded);

  Host& host_;
  const std::shared_ptr<storage::LogFile> log_;
  const std::function<void(const absl::Status&)> on_commit_;

  std::mutex flushing_;  // taken before `mutex_`, which is never held across the disk
  std::mutex mutex_;
  std::vector<storage::Batch> batches_;
  std::vector<std::shared_ptr<Receipt>> receipts_;
  size_t bytes_ = 0;
  bool flush_posted_ = false;
  absl::Status closed_;
};

}  // namespace qbound
