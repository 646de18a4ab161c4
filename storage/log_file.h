#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <utility>
#include <vector>

#include "storage/stubs.h"

namespace qbound::storage {

using BatchSink = std::function<absl::Status(Batch)>;

// The batch in a row of the table, if its bytes are whole.
std::optional<Batch> ParseBatchRow(SQLite::Statement& row);

// One store's transitions, in batches that are never changed. Thread-safe; readers and the writer
// do not wait for each other.
class LogFile {
 public:
  static absl::StatusOr<std::unique_ptr<LogFile>> Open(const std::filesystem::path& path,
                                                       Access access);

  // The transitions that were stored, and how many of the first have been dropped since.
  uint64_t size() const { return size_; }
  uint64_t dropped() const { return dropped_; }

  // Stores the batches in one transaction, and sets `first` in each that is new. If that fails,
  // none is stored. Otherwise it gives a verdict for each: OK if it is now on disk, also as a
  // repeat, or why its client or sequence was refused. At most `max_clients` are remembered.
  absl::StatusOr<std::vector<absl::Status>> Append(std::span<Batch> batches, int64_t max_clients);

  // Stores stubs and then batches from another log, whose sequences may have gaps.
  absl::Status Adopt(std::span<Batch> batches);

  // The batch that holds `position`, which must be below size(), and those after it up to about
  // `bytes`. If it was dropped they begin with the first that is left, and may be none. DATA_LOSS
  // if one is damaged or missing.
  absl::StatusOr<std::vector<Batch>> Read(uint64_t position, size_t bytes);

  // Passes on each batch that holds a transition from `begin` to before `end`.
  absl::Status Scan(uint64_t begin, uint64_t end, const BatchSink& sink);

  // The first `most` client ids that sort after `after`, of dropped batches too.
  absl::StatusOr<std::vector<std::string>> Clients(const std::string& after, int most);

  // Passes on what Adopt needs for a log of the first `end` transitions, by default all, and
  // returns its size. If more than those have been dropped, it cannot tell their clients from later
  // ones, and passes on none.
  absl::StatusOr<uint64_t> Copy(const BatchSink& sink, uint64_t end = UINT64_MAX);

  // Drops the batches that end at or before `position`. It leaves that for later during a Copy,
  // and once it is `cancelled`.
  absl::Status Drop(uint64_t position, const std::function<bool()>& cancelled);

  // DATA_LOSS if the file's pages or indexes do not fit together. It reads them all.
  absl::Status Check(std::function<bool()> cancelled);

 private:
  LogFile() = default;

  enum class Statement { kEnd, kLastSequence, kFind, kAddClient, kClients, kInsert, kCount };
  SQLite::Statement& Prepared(Statement which);
  uint64_t End();
  absl::Status SyncRecovered();
  absl::StatusOr<bool> IsNew(const Batch& batch, int64_t max_clients);
  void AddClient(const Batch& batch);
  void Insert(Batch& batch, uint64_t& end);
  absl::StatusOr<uint64_t> DropSome(uint64_t position);
  absl::Status Transact(const std::function<absl::Status(uint64_t& end)>& work);

  std::filesystem::path path_;
  std::atomic<uint64_t> size_ = 0;
  std::atomic<uint64_t> dropped_ = 0;
  bool has_stubs_ = false;     // or may have; under `writing_`
  std::shared_mutex copying_;  // taken before the others
  // SQLite 3.40 can corrupt a WAL that two connections write or checkpoint, so only this one does.
  // It is declared first so that it closes last.
  std::mutex writing_;
  std::unique_ptr<SQLite::Database> writer_;
  std::array<std::unique_ptr<SQLite::Statement>, std::to_underlying(Statement::kCount)> statements_;
  std::mutex reading_;
  std::unique_ptr<SQLite::Database> reader_;
};

}  // namespace qbound::storage
