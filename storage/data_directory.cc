#include "storage/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

namespace fs = std::filesystem;

constexpr char kCatalogue[] = "catalogue.db";
constexpr FileKind kCatalogueKind{.name = "catalogue",
                                  .application_id = 0x51624374 /* "QbCt" */,
                                  .journal_mode = "DELETE",
                                  .schema = R"(
  CREATE TABLE stores (
    number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, record BLOB, checksum INTEGER))"};

absl::Status CannotUse(const fs::path& path, const std::error_code& error) {
  return absl::FailedPreconditionError(
      absl::StrFormat("cannot use %s as a data directory: %s", path.string(), error.message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::Open(const fs::path& path) {
  std::unique_ptr<DataDirectory> directory(new DataDirectory(fs::absolute(path)));
  const fs::path stores = directory->path_ / "stores";
  std::error_code error;
  fs::path oldest = directory->path_;  // the innermost folder that is there already
  while (!fs::exists(oldest, error) && !error) oldest = oldest.parent_path();
  if (fs::create_directories(directory->path_, error)) {
    fs::permissions(directory->path_, fs::perms::owner_all, error);
    for (fs::path made = directory->path_; made != oldest; made = made.parent_path()) {
      QB_RETURN_IF_ERROR(SyncDirectory(made.parent_path()));
    }
  }
  if (error) return CannotUse(path, error);
  QB_RETURN_IF_ERROR(directory->Lock());
  // Beginning a new catalogue would hide the logs, and then write over them.
  const bool used = fs::exists(stores, error) && !fs::is_empty(stores, error);
  QB_ASSIGN_OR_RETURN(directory->catalogue_,
                      OpenDatabase(directory->path_ / kCatalogue, kCatalogueKind,
                                   used ? Access::kWrite : Access::kCreate));
  fs::create_directory(stores, error);
  if (!error) fs::permissions(stores, fs::perms::owner_all, error);
  if (error) return CannotUse(path, error);
  QB_RETURN_IF_ERROR(SyncDirectory(directory->path_));
  QB_RETURN_IF_ERROR(directory->PurgeUnnamed());
  return directory;
}

DataDirectory::~DataDirectory() {
  catalogue_.reset();
  if (lock_ >= 0) close(lock_);
}

absl::Status DataDirectory::Lock() {
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ >= 0 && flock(lock_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return CannotUse(path_, {errno, std::generic_category()});
  return absl::FailedPreconditionError(absl::StrFormat(
      "the data directory %s is in use by another server; stop that one, or choose another "
      "--data-dir",
      path_.string()));
}

absl::Status DataDirectory::PurgeUnnamed() {
  std::vector<int64_t> unnamed;
  QB_RETURN_IF_ERROR(Guarded(path_ / kCatalogue, [&] {
    // Both, so that no single damaged field can cost a store its files.
    SQLite::Statement rows(*catalogue_,
                           "SELECT number FROM stores WHERE name IS NULL AND record IS NULL");
    while (rows.executeStep()) unnamed.push_back(rows.getColumn(0).getInt64());
    return absl::OkStatus();
  }));
  for (const int64_t number : unnamed) Purge(number);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<DataDirectory::Entry>> DataDirectory::List() {
  const std::lock_guard lock(mutex_);
  return Guarded(path_ / kCatalogue, [&]() -> absl::StatusOr<std::vector<Entry>> {
    std::vector<Entry> entries;
    SQLite::Statement rows(*catalogue_, "SELECT * FROM stores WHERE name IS NOT NULL");
    while (rows.executeStep()) {
      Entry entry{rows.getColumn(0).getInt64(), rows.getColumn(1).getString(), Record()};
      if (!ParseChecked(rows, 2, entry.number, *entry.record)) {
        entry.record = absl::DataLossError(
            absl::StrFormat("its spec in %s is damaged", (path_ / kCatalogue).string()));
      }
      entries.push_back(std::move(entry));
    }
    return entries;
  });
}

absl::StatusOr<int64_t> DataDirectory::Reserve() {
  const std::lock_guard lock(mutex_);
  return Guarded(path_ / kCatalogue, [&]() -> absl::StatusOr<int64_t> {
    catalogue_->exec("INSERT INTO stores DEFAULT VALUES");
    return catalogue_->getLastInsertRowid();
  });
}

absl::Status DataDirectory::Put(int64_t number, const std::string& name, const Record& record) {
  const std::string bytes = record.SerializeAsString();
  const std::lock_guard lock(mutex_);
  return Guarded(path_ / kCatalogue, [&] {
    SQLite::Statement put(*catalogue_, "REPLACE INTO stores VALUES (?, ?, ?, ?)");
    put.bind(1, number);
    put.bind(2, name);
    BindChecked(put, 3, bytes, number);
    put.exec();
    return absl::OkStatus();
  });
}

absl::Status DataDirectory::Execute(const char* sql, int64_t number) {
  const std::lock_guard lock(mutex_);
  return Guarded(path_ / kCatalogue, [&] {
    SQLite::Statement statement(*catalogue_, sql);
    statement.bind(1, number);
    statement.exec();
    return absl::OkStatus();
  });
}

absl::Status DataDirectory::Retire(int64_t number) {
  return Execute("UPDATE stores SET name = NULL, record = NULL WHERE number = ?", number);
}

void DataDirectory::Purge(int64_t number) {
  RemoveDatabase(LogPath(number));
  RemoveDatabase(SnapshotPath(number));
  RemoveDatabase(SnapshotPath(number) += ".damaged");
  RemoveDatabase(PinPath(number));
  // If either fails the next opening tries again.
  if (!SyncDirectory(path_ / "stores").ok()) return;
  Execute("DELETE FROM stores WHERE number = ?", number).IgnoreError();
}

fs::path DataDirectory::FilePath(int64_t number, const std::string& kind) const {
  return path_ / "stores" / absl::StrFormat("%d.%s.db", number, kind);
}

}  // namespace qbound::storage
