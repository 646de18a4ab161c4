#include "storage/snapshot_file.h"

#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

// A rollback journal writes a large snapshot once, where a WAL would write it twice.
constexpr FileKind kSnapshotKind{.name = "snapshot file",
                                 .application_id = 0x5162536e /* "QbSn" */,
                                 .journal_mode = "DELETE",
                                 .schema = R"(
  CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,
    header BLOB NOT NULL, checksum INTEGER NOT NULL);
  CREATE TABLE chunks (
    snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    part INTEGER NOT NULL, start INTEGER NOT NULL,
    bytes BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (snapshot, part, start)))"};

constexpr size_t kChunkBytes = 4 << 20;

uint64_t ChunkSeed(uint64_t id, uint64_t part, uint64_t start) {
  return (id << 42) + 2 * start + part;
}

}  // namespace

absl::StatusOr<SnapshotFile> SnapshotFile::Open(const std::filesystem::path& path) {
  QB_ASSIGN_OR_RETURN(auto database, OpenDatabase(path, kSnapshotKind, Access::kCreate));
  // Debian zeroes deleted pages by default, which would journal every pruned snapshot.
  database->tryExec("PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF");
  return SnapshotFile(path, std::move(database));
}

absl::StatusOr<SnapshotEntry> SnapshotFile::Write(const std::string& name,
                                                  stored::v1::SnapshotHeader header,
                                                  const std::vector<std::string>& parts) {
  for (int part = 0; part < std::ssize(parts); ++part) {
    header.mutable_parts(part)->set_bytes(parts[part].size());
  }
  return Guarded(path_, [&]() -> absl::StatusOr<SnapshotEntry> {
    SQLite::Transaction transaction(*database_);
    const std::string bytes = header.SerializeAsString();
    SQLite::Statement insert(*database_, "INSERT INTO snapshots VALUES (NULL, ?, ?, ?)");
    insert.bind(1, name);
    BindChecked(insert, 2, bytes, 0);
    insert.exec();
    const int64_t id = database_->getLastInsertRowid();
    SQLite::Statement chunk(*database_, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?)");
    for (int part = 0; part < std::ssize(parts); ++part) {
      for (size_t start = 0; start < parts[part].size(); start += kChunkBytes) {
        chunk.reset();
        chunk.bind(1, id);
        chunk.bind(2, part);
        chunk.bind(3, static_cast<int64_t>(start));
        BindChecked(chunk, 4, std::string_view(parts[part]).substr(start, kChunkBytes),
                    ChunkSeed(id, part, start));
        chunk.exec();
      }
    }
    database_->exec(absl::StrFormat(
        "DELETE FROM snapshots WHERE id IN "
        "(SELECT id FROM snapshots WHERE name = '' ORDER BY id DESC LIMIT -1 OFFSET %d)",
        kUnnamedKept));
    transaction.commit();
    return SnapshotEntry{static_cast<uint64_t>(id), name, header};
  });
}

absl::StatusOr<std::vector<SnapshotEntry>> SnapshotFile::List() {
  return Guarded(path_, [&]() -> absl::StatusOr<std::vector<SnapshotEntry>> {
    std::vector<SnapshotEntry> entries;
    SQLite::Statement rows(*database_, "SELECT * FROM snapshots ORDER BY id DESC");
    while (rows.executeStep()) {
      SnapshotEntry entry{
          static_cast<uint64_t>(rows.getColumn(0).getInt64()), rows.getColumn(1).getString(), {}};
      if (ParseChecked(rows, 2, 0, entry.header)) {
        entries.push_back(std::move(entry));
      }
    }
    return entries;
  });
}

absl::StatusOr<std::vector<std::string>> SnapshotFile::ReadParts(const SnapshotEntry& entry) {
  return Guarded(path_, [&]() -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> parts(entry.header.parts_size());
    for (int part = 0; part < std::ssize(parts); ++part) {
      SQLite::Statement rows(
          *database_,
          "SELECT bytes, checksum FROM chunks WHERE snapshot = ? AND part = ? ORDER BY start");
      rows.bind(1, static_cast<int64_t>(entry.id));
      rows.bind(2, part);
      while (rows.executeStep()) {
        const auto bytes = ReadChecked(rows, 0, ChunkSeed(entry.id, part, parts[part].size()));
        if (!bytes) break;
        parts[part].append(*bytes);
      }
      if (parts[part].size() != entry.header.parts(part).bytes()) {
        return absl::DataLossError(
            absl::StrFormat("%s: snapshot %d is damaged", path_.string(), entry.id));
      }
    }
    return parts;
  });
}

absl::Status SnapshotFile::Delete(uint64_t id) {
  return Guarded(path_, [&] {
    database_->exec(absl::StrFormat("DELETE FROM snapshots WHERE id = %d", id));
    return absl::OkStatus();
  });
}

}  // namespace qbound::storage
