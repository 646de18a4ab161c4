#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "qbound/stored/v1/stored.pb.h"
#include "storage/database.h"

namespace qbound::storage {

using Batch = stored::v1::Batch;
using BatchSink = std::function<absl::Status(Batch)>;

// The batch in a row of the table, if its bytes are whole.
std::optional<Batch> ParseBatchRow(SQLite::Statement& row);

// One store's transitions, in batches that are never changed. Thread-safe; readers and the writer
// do not wait for each other.
class LogFile {
 public:
  static absl::StatusOr<std::unique_ptr<LogFile>> Open(const std::filesystem::path& path,
                                                       Access access);

  // The transitions that are on disk.
  uint64_t size() const { return size_; }

  // Stores the batches in one transaction, and sets `first` in each that is new. If that fails,
  // none is stored. Otherwise it gives a verdict for each: OK if it is now on disk, also as a
  // repeat, or why its client or sequence was refused. At most `max_clients` are remembered.
  absl::StatusOr<std::vector<absl::Status>> Append(std::span<Batch> batches, int64_t max_clients);

  // Stores batches from another log, whose sequences may have gaps.
  absl::Status Adopt(std::span<Batch> batches);

  // The batch that holds `position`, which must be below size(), and those after it up to about
  // `bytes`. DATA_LOSS if one is damaged or missing.
  absl::StatusOr<std::vector<Batch>> Read(uint64_t position, size_t bytes);

  // Passes on each batch that holds a transition from `begin` to before `end`.
  absl::Status Scan(uint64_t begin, uint64_t end, const BatchSink& sink);

  // DATA_LOSS if the file's pages or indexes do not fit together. It reads them all.
  absl::Status Check(std::function<bool()> cancelled);

 private:
  LogFile() = default;

  enum class Statement { kEnd, kLastSequence, kFind, kAddClient, kClients, kInsert, kCount };
  SQLite::Statement& Prepared(Statement which);
  uint64_t End();
  absl::Status SyncRecovered();
  absl::StatusOr<bool> IsNew(const Batch& batch, int64_t max_clients);
  void Insert(Batch& batch, uint64_t& end);
  absl::Status Transact(const std::function<absl::Status(uint64_t& end)>& work);

  std::filesystem::path path_;
  std::atomic<uint64_t> size_ = 0;
  // SQLite 3.40 can corrupt a WAL that two connections write or checkpoint, so only this one does.
  // It is declared first so that it closes last.
  std::mutex writing_;
  std::unique_ptr<SQLite::Database> writer_;
  std::array<std::unique_ptr<SQLite::Statement>, static_cast<int>(Statement::kCount)> statements_;
  std::mutex reading_;
  std::unique_ptr<SQLite::Database> reader_;
};

}  // namespace qbound::storage
