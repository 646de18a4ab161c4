#include "storage/log_file.h"

#include <sqlite3.h>

#include <algorithm>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

constexpr FileKind kLogKind{.name = "log",
                            .application_id = 0x51624c67 /* "QbLg" */,
                            .journal_mode = "WAL",
                            .schema = R"(
  CREATE TABLE batches (
    first INTEGER PRIMARY KEY, count INTEGER NOT NULL,
    client TEXT NOT NULL, sequence INTEGER NOT NULL,
    batch BLOB NOT NULL, checksum INTEGER NOT NULL);
  CREATE UNIQUE INDEX by_client ON batches (client, sequence) WHERE sequence > 0;
  CREATE TABLE clients (number INTEGER PRIMARY KEY, client TEXT NOT NULL UNIQUE))",
                            .upgrade = R"(
  CREATE TABLE IF NOT EXISTS stubs (
    client TEXT PRIMARY KEY, stub BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID)"};

constexpr std::array kStatements{
    "SELECT first + count FROM batches ORDER BY first DESC LIMIT 1",
    "SELECT max(sequence) FROM batches WHERE client = ? AND sequence > 0",
    "SELECT * FROM batches WHERE client = ? AND sequence = ? AND sequence > 0",
    "INSERT OR IGNORE INTO clients (client) VALUES (?)",
    "SELECT max(number) FROM clients",
    "INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)"};

constexpr size_t kScanBytes = 1 << 20;
constexpr size_t kBatchBytes = 64;  // beside its rows
constexpr int kStepsBetweenCancellations = 10'000;

absl::Status Damaged(const std::filesystem::path& path, uint64_t position) {
  return absl::DataLossError(
      absl::StrFormat("%s: the batch with transition %d is damaged", path.string(), position));
}

// Of the rows, and then of each inexact row's number in turn.
int64_t ChecksumOfTransitions(const Batch& batch) {
  int64_t checksum = Checksum(batch.rows());
  for (const uint32_t& row : batch.inexact()) {
    checksum = Checksum({reinterpret_cast<const char*>(&row), sizeof row}, checksum);
  }
  return checksum;
}

// As ParseBatchRow, if also the columns beside the bytes, which appending relies on, are right.
std::optional<Batch> ParseWholeRow(SQLite::Statement& row) {
  std::optional<Batch> batch = ParseBatchRow(row);
  const bool agrees = batch && batch->count() == row.getColumn(1).getInt64() &&
                      batch->client_id() == row.getColumn(2).getString() &&
                      batch->sequence() == static_cast<uint64_t>(row.getColumn(3).getInt64());
  return agrees ? std::move(batch) : std::nullopt;
}

}  // namespace

std::optional<Batch> ParseBatchRow(SQLite::Statement& row) {
  const auto first = static_cast<uint64_t>(row.getColumn(0).getInt64());
  Batch batch;
  if (!ParseChecked(row, 4, first, batch)) return std::nullopt;
  return batch;
}

absl::StatusOr<std::unique_ptr<LogFile>> LogFile::Open(const std::filesystem::path& path,
                                                       Access access) {
  std::unique_ptr<LogFile> log(new LogFile);
  log->path_ = path;
  QB_ASSIGN_OR_RETURN(log->writer_, OpenDatabase(path, kLogKind, access));
  QB_ASSIGN_OR_RETURN(log->reader_, OpenDatabase(path, kLogKind, Access::kRead));
  QB_RETURN_IF_ERROR(log->Transact([&](uint64_t&) {
    log->dropped_ = ReadStub(*log->writer_, "").first();
    log->has_stubs_ = log->dropped_ > 0;
    return absl::OkStatus();
  }));
  QB_RETURN_IF_ERROR(log->SyncRecovered());
  // The last batch says where the next one goes.
  if (log->size() > 0) QB_RETURN_IF_ERROR(log->Read(log->size() - 1, 1).status());
  return log;
}

// A killed server may have written a commit but not synced it. Its batch will be acknowledged as a
// repeat, with no write of its own.
absl::Status LogFile::SyncRecovered() {
  sqlite3_file* wal = nullptr;
  sqlite3_file_control(writer_->getHandle(), "main", SQLITE_FCNTL_JOURNAL_POINTER,
                       static_cast<void*>(&wal));
  if (wal == nullptr || wal->pMethods == nullptr) return absl::OkStatus();
  if (wal->pMethods->xSync(wal, SQLITE_SYNC_FULL) == SQLITE_OK) return absl::OkStatus();
  return absl::UnavailableError("cannot sync " + path_.string());
}

SQLite::Statement& LogFile::Prepared(Statement which) {
  auto& statement = statements_[std::to_underlying(which)];
  if (!statement) {
    statement =
        std::make_unique<SQLite::Statement>(*writer_, kStatements[std::to_underlying(which)]);
  }
  statement->tryReset();
  return *statement;
}

uint64_t LogFile::End() {
  SQLite::Statement& end = Prepared(Statement::kEnd);
  return end.executeStep() ? end.getColumn(0).getInt64() : ReadStub(*writer_, "").first();
}

absl::Status LogFile::Transact(const std::function<absl::Status(uint64_t& end)>& work) {
  const std::lock_guard lock(writing_);
  const auto release = [this] {
    for (const auto& statement : statements_) {
      if (statement) statement->tryReset();
    }
  };
  return Guarded(path_, [&] {
    // A reader may hold the write lock for a moment, and SQLite waits for it only before a read.
    SQLite::Transaction transaction(*writer_, SQLite::TransactionBehavior::IMMEDIATE);
    const absl::Cleanup on_failure = release;
    uint64_t end = End();
    if (end < size_) return absl::DataLossError(path_.string() + " has lost its end");
    QB_RETURN_IF_ERROR(work(end));
    release();
    transaction.commit();
    size_ = end;
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> LogFile::IsNew(const Batch& batch, int64_t max_clients) {
  if (batch.sequence() == 0) return true;
  SQLite::Statement& latest = Prepared(Statement::kLastSequence);
  latest.bind(1, batch.client_id());
  latest.executeStep();
  const Batch stub = has_stubs_ ? ReadStub(*writer_, batch.client_id()) : Batch();
  const auto last = std::max<uint64_t>(latest.getColumn(0).getInt64(), stub.sequence());
  if (batch.sequence() > last + 1) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "sequence: %d leaves a gap; this client's next batch is %d", batch.sequence(), last + 1));
  }
  if (last == 0) {
    SQLite::Statement& clients = Prepared(Statement::kClients);
    clients.executeStep();
    if (clients.getColumn(0).getInt64() >= max_clients) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "client_id: the store remembers %d clients, its limit; continue the sequence of a known "
          "one, or raise --max-clients",
          max_clients));
    }
  }
  if (batch.sequence() > last) return true;

  SQLite::Statement& find = Prepared(Statement::kFind);
  find.bind(1, batch.client_id());
  find.bind(2, static_cast<int64_t>(batch.sequence()));
  if (find.executeStep()) {
    const std::optional<Batch> earlier = ParseWholeRow(find);
    if (!earlier) return absl::DataLossError(path_.string() + " has a damaged batch");
    if (earlier->rows() == batch.rows() &&
        std::ranges::equal(earlier->inexact(), batch.inexact())) {
      return false;
    }
  } else if (batch.sequence() > stub.sequence()) {
    return true;  // lost to damage, and now sent again
  } else if (batch.sequence() > 1 ||
             (stub.has_opening() && stub.opening() == ChecksumOfTransitions(batch))) {
    return false;  // whoever takes a used id for a new one is stopped at the first batch
  }
  return absl::AlreadyExistsError(absl::StrFormat(
      "sequence: this client already stored other transitions as batch %d, so these were not "
      "stored; continue with %d, or take a new client_id",
      batch.sequence(), last + 1));
}

void LogFile::AddClient(const Batch& batch) {
  if (batch.sequence() == 0) return;
  SQLite::Statement& client = Prepared(Statement::kAddClient);
  client.bind(1, batch.client_id());
  client.exec();
}

void LogFile::Insert(Batch& batch, uint64_t& end) {
  AddClient(batch);
  batch.set_first(end);
  const std::string bytes = batch.SerializeAsString();
  SQLite::Statement& insert = Prepared(Statement::kInsert);
  insert.bind(1, static_cast<int64_t>(end));
  insert.bind(2, batch.count());
  insert.bind(3, batch.client_id());
  insert.bind(4, static_cast<int64_t>(batch.sequence()));
  BindChecked(insert, 5, bytes, end);
  insert.exec();
  end += batch.count();
}

absl::StatusOr<std::vector<absl::Status>> LogFile::Append(std::span<Batch> batches,
                                                          int64_t max_clients) {
  std::vector<absl::Status> verdicts;
  QB_RETURN_IF_ERROR(Transact([&](uint64_t& end) {
    for (Batch& batch : batches) {
      const absl::StatusOr<bool> is_new = IsNew(batch, max_clients);
      if (absl::IsDataLoss(is_new.status())) return is_new.status();
      if (is_new.ok() && *is_new) Insert(batch, end);
      verdicts.push_back(is_new.status());
    }
    return absl::OkStatus();
  }));
  return verdicts;
}

absl::Status LogFile::Adopt(std::span<Batch> batches) {
  return Transact([&](uint64_t& end) {
    for (Batch& batch : batches) {
      if (!IsStub(batch)) {
        Insert(batch, end);
        continue;
      }
      has_stubs_ = true;
      AddClient(batch);
      WriteStub(*writer_, batch);
      if (batch.client_id().empty()) dropped_ = end = batch.first();
    }
    return absl::OkStatus();
  });
}

// Returns where the log then begins. It does little at a time, as appending waits for it.
absl::StatusOr<uint64_t> LogFile::DropSome(uint64_t position) {
  uint64_t begin = 0;
  QB_RETURN_IF_ERROR(Transact([&](uint64_t&) {
    begin = ReadStub(*writer_, "").first();
    std::map<std::string, Batch> stubs;
    SQLite::Statement rows(*writer_, "SELECT * FROM batches ORDER BY first");
    for (size_t taken = 0; taken < kScanBytes && rows.executeStep();) {
      const std::optional<Batch> batch = ParseWholeRow(rows);
      if (!batch || batch->first() != begin) return Damaged(path_, begin);
      if (begin + batch->count() > position) break;
      begin += batch->count();
      taken += batch->rows().size() + kBatchBytes;
      if (batch->sequence() == 0) continue;
      const std::string& client = batch->client_id();
      if (!stubs.contains(client)) stubs[client] = ReadStub(*writer_, client);
      stubs[client].set_sequence(std::max(stubs[client].sequence(), batch->sequence()));
      if (batch->sequence() == 1) stubs[client].set_opening(ChecksumOfTransitions(*batch));
    }
    rows.reset();
    if (begin == dropped_) return absl::OkStatus();
    has_stubs_ = true;
    WriteStub(*writer_, OriginAt(begin));
    for (const auto& [client, stub] : stubs) WriteStub(*writer_, stub);
    writer_->exec(absl::StrFormat("DELETE FROM batches WHERE first < %d", begin));
    return absl::OkStatus();
  }));
  return begin;
}

absl::Status LogFile::Drop(uint64_t position, const std::function<bool()>& cancelled) {
  while (dropped_ < position && !cancelled()) {
    const std::unique_lock alone(copying_, std::try_to_lock);
    if (!alone) break;
    QB_ASSIGN_OR_RETURN(const uint64_t begin, DropSome(position));
    if (dropped_.exchange(begin) == begin) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> LogFile::Clients(const std::string& after, int most) {
  const std::lock_guard lock(reading_);
  return Guarded(path_, [&]() -> absl::StatusOr<std::vector<std::string>> {
    SQLite::Statement rows(*reader_,
                           "SELECT client FROM clients WHERE client > ? ORDER BY client LIMIT ?");
    rows.bind(1, after);
    rows.bind(2, most);
    std::vector<std::string> clients;
    while (rows.executeStep()) clients.push_back(rows.getColumn(0).getString());
    return clients;
  });
}

absl::StatusOr<uint64_t> LogFile::Copy(const BatchSink& sink, uint64_t end) {
  const std::shared_lock copying(copying_);
  end = std::min(end, size());
  QB_ASSIGN_OR_RETURN(std::vector<Batch> stubs,
                      Guarded(path_, [this]() -> absl::StatusOr<std::vector<Batch>> {
                        const std::lock_guard lock(reading_);
                        return ReadStubs(*reader_);
                      }));
  if (!stubs.empty() && stubs.front().first() > end) {
    stubs.assign(end > 0 ? 1 : 0, OriginAt(end));
  }
  for (Batch& stub : stubs) QB_RETURN_IF_ERROR(sink(std::move(stub)));
  QB_RETURN_IF_ERROR(Scan(0, end, sink));
  return end;
}

absl::StatusOr<std::vector<Batch>> LogFile::Read(uint64_t position, size_t bytes) {
  const uint64_t end = size();
  const std::lock_guard lock(reading_);
  return Guarded(path_, [&]() -> absl::StatusOr<std::vector<Batch>> {
    const SQLite::Transaction one_moment(*reader_);
    position = std::max(position, ReadStub(*reader_, "").first());
    SQLite::Statement rows(*reader_,
                           "SELECT * FROM batches WHERE first >= "
                           "(SELECT max(first) FROM batches WHERE first <= ?) ORDER BY first");
    rows.bind(1, static_cast<int64_t>(position));
    std::vector<Batch> batches;
    for (size_t taken = 0; position < end && taken < bytes;) {
      std::optional<Batch> batch = rows.executeStep() ? ParseWholeRow(rows) : std::nullopt;
      if (!batch || batch->first() > position || batch->first() + batch->count() <= position) {
        return Damaged(path_, position);
      }
      position = batch->first() + batch->count();
      taken += batch->rows().size() + kBatchBytes;
      batches.push_back(*std::move(batch));
    }
    return batches;
  });
}

absl::Status LogFile::Scan(uint64_t begin, uint64_t end, const BatchSink& sink) {
  for (end = std::min(end, size()); begin < end;) {
    QB_ASSIGN_OR_RETURN(std::vector<Batch> batches, Read(begin, kScanBytes));
    if (batches.empty()) break;
    for (Batch& batch : batches) {
      if (batch.first() >= end) return absl::OkStatus();
      begin = batch.first() + batch.count();
      QB_RETURN_IF_ERROR(sink(std::move(batch)));
    }
  }
  return absl::OkStatus();
}

absl::Status LogFile::Check(std::function<bool()> cancelled) {
  QB_ASSIGN_OR_RETURN(const auto database, OpenDatabase(path_, kLogKind, Access::kRead));
  sqlite3_progress_handler(
      database->getHandle(), kStepsBetweenCancellations,
      [](void* ask) { return (*static_cast<std::function<bool()>*>(ask))() ? 1 : 0; }, &cancelled);
  return Guarded(path_, [&] {
    if (database->execAndGet("PRAGMA integrity_check(1)").getString() == "ok") {
      return absl::OkStatus();
    }
    return absl::DataLossError(path_.string() + ": its pages or indexes are damaged");
  });
}

}  // namespace qbound::storage
