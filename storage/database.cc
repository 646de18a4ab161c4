#include "storage/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>
#include <xxhash.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

constexpr std::array kDatabaseSuffixes{"", "-wal", "-shm", "-journal"};
constexpr int kBusyMilliseconds = 5000;

absl::Status CheckOrCreate(SQLite::Database& database, const std::filesystem::path& path,
                           const FileKind& kind, Access access) {
  const int application = database.execAndGet("PRAGMA application_id").getInt();
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  const bool blank =
      application == 0 && database.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0;
  if (blank && access != Access::kCreate) {
    return absl::DataLossError(absl::StrFormat("%s is empty", path.string()));
  }
  if (!blank && application != kind.application_id) {
    return absl::DataLossError(
        absl::StrFormat("%s is not a qbound %s: it is another program's database, or is damaged",
                        path.string(), kind.name));
  }
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s has the newer format %d, and this release reads up to %d; upgrade qbound",
        path.string(), version, kFormatVersion));
  }
  database.exec("PRAGMA cache_size = -512");
  if (access == Access::kRead) return absl::OkStatus();
  // EXTRA is FULL, and also syncs the removal of a rollback journal.
  database.exec(absl::StrFormat(
      "PRAGMA synchronous = EXTRA; PRAGMA journal_mode = %s; PRAGMA journal_size_limit = 8388608",
      kind.journal_mode));
  if (!blank && version == kFormatVersion) return absl::OkStatus();
  database.exec(
      absl::StrFormat("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s; %s; COMMIT",
                      kind.application_id, kFormatVersion, blank ? kind.schema : "", kind.upgrade));
  return SyncDirectory(path.parent_path());
}

}  // namespace

absl::StatusOr<std::unique_ptr<SQLite::Database>> OpenDatabase(const std::filesystem::path& path,
                                                               const FileKind& kind,
                                                               Access access) {
  std::error_code error;
  if (access != Access::kCreate && !std::filesystem::exists(path, error) && !error) {
    return absl::DataLossError(absl::StrFormat("%s is missing", path.string()));
  }
  return Guarded(path, [&]() -> absl::StatusOr<std::unique_ptr<SQLite::Database>> {
    const int flags = access == Access::kRead    ? SQLite::OPEN_READONLY
                      : access == Access::kWrite ? SQLite::OPEN_READWRITE
                                                 : SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE;
    auto database = std::make_unique<SQLite::Database>(path.string(), flags, kBusyMilliseconds);
    QB_RETURN_IF_ERROR(CheckOrCreate(*database, path, kind, access));
    return database;
  });
}

void RemoveDatabase(const std::filesystem::path& path) {
  std::error_code ignored;
  for (const char* suffix : kDatabaseSuffixes)
    std::filesystem::remove(path.string() + suffix, ignored);
}

void SetDatabaseAside(const std::filesystem::path& path) {
  std::error_code ignored;
  for (const char* suffix : kDatabaseSuffixes) {
    std::filesystem::rename(path.string() + suffix, path.string() + ".damaged" + suffix, ignored);
  }
}

absl::Status SyncDirectory(const std::filesystem::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 || fsync(folder) != 0 ? errno : 0;
  if (folder >= 0) close(folder);
  if (error == 0) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrFormat("cannot sync %s: %s", path.string(), std::generic_category().message(error)));
}

int64_t Checksum(std::string_view bytes, uint64_t seed) {
  return static_cast<int64_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed));
}

void BindChecked(SQLite::Statement& statement, int parameter, std::string_view bytes,
                 uint64_t seed) {
  statement.bindNoCopy(parameter, static_cast<const void*>(bytes.data()),
                       static_cast<int>(bytes.size()));
  statement.bind(parameter + 1, Checksum(bytes, seed));
}

std::optional<std::string_view> ReadChecked(SQLite::Statement& statement, int column,
                                            uint64_t seed) {
  const SQLite::Column blob = statement.getColumn(column);
  const auto* data = static_cast<const char*>(blob.getBlob());
  const std::string_view bytes(data, blob.getBytes());
  if (Checksum(bytes, seed) != statement.getColumn(column + 1).getInt64()) return std::nullopt;
  return bytes;
}

bool ParseChecked(SQLite::Statement& statement, int column, uint64_t seed,
                  google::protobuf::MessageLite& message) {
  const auto bytes = ReadChecked(statement, column, seed);
  return bytes && message.ParseFromArray(bytes->data(), static_cast<int>(bytes->size()));
}

absl::Status ToStatus(const SQLite::Exception& error, const std::filesystem::path& path) {
  const std::string what = absl::StrFormat("%s: %s", path.string(), error.what());
  switch (error.getErrorCode() & 0xff) {
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(what + "; free some space and try again");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_TOOBIG:
      return absl::DataLossError(what);
    case SQLITE_ERROR:
      // The statements never change, so the schema has, unless a rollback failed before.
      return absl::StrContains(error.what(), "transaction") ? absl::UnavailableError(what)
                                                            : absl::DataLossError(what);
    case SQLITE_CONSTRAINT:
      return absl::InvalidArgumentError("sequence: a client's batch number comes twice");
    default:
      return absl::UnavailableError(what);
  }
}

}  // namespace qbound::storage
