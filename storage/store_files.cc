#include "storage/store_files.h"

#include <SQLiteCpp/Backup.h>
#include <fcntl.h>
#include <unistd.h>

#include <fstream>

namespace qbound::storage {
namespace {

constexpr size_t kFilePiece = 1 << 20;
constexpr std::array kStoreFileKinds{"log", "snapshots", "pins"};

absl::Status FileFailure(const std::filesystem::path& path) {
  return absl::UnavailableError(path.string() + ": " + std::generic_category().message(errno));
}

// The file itself lacks what its write-ahead log holds, so SQLite makes a copy.
absl::Status ReadDatabase(const std::filesystem::path& path, const std::string& kind,
                          const FileSink& sink) {
  const std::filesystem::path scratch = path.string() + ".moving";
  RemoveDatabase(scratch);
  const absl::Status copied = Guarded(scratch, [&] {
    SQLite::Database from(path.string(), SQLite::OPEN_READONLY);
    SQLite::Database to(scratch.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    to.exec("PRAGMA synchronous = OFF");
    SQLite::Backup backup(to, from);
    backup.executeStep();
    return backup.getRemainingPageCount() == 0 && backup.getTotalPageCount() > 0
               ? absl::OkStatus()
               : absl::UnavailableError(path.string() + " is busy; try again");
  });
  std::ifstream file(scratch, std::ios::binary);
  RemoveDatabase(scratch);
  QB_RETURN_IF_ERROR(copied);
  while (file) {
    std::string piece(kFilePiece, '\0');
    piece.resize(file.read(piece.data(), kFilePiece).gcount());
    QB_RETURN_IF_ERROR(sink(kind, std::move(piece)));
  }
  return file.eof() && !file.bad() ? absl::OkStatus() : FileFailure(scratch);
}

}  // namespace

absl::Status ReadStoreFiles(const DataDirectory& directory, int64_t number, const FileSink& sink) {
  for (const char* kind : kStoreFileKinds) {
    const std::filesystem::path path = directory.FilePath(number, kind);
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (size == 0 || error == std::errc::no_such_file_or_directory) continue;
    QB_RETURN_IF_ERROR(ReadDatabase(path, kind, sink));
  }
  return absl::OkStatus();
}

absl::Status StoreFileWriter::Append(const std::string& kind, std::string_view bytes) {
  if (!std::ranges::contains(kStoreFileKinds, kind)) {
    return absl::InvalidArgumentError("chunk.file: is of no known kind; upgrade this shard");
  }
  const std::filesystem::path path = directory_.FilePath(number_, kind);
  written_.insert(path);
  std::ofstream file(path, std::ios::binary | std::ios::app);
  file << bytes;
  file.close();
  return file ? absl::OkStatus() : FileFailure(path);
}

absl::Status StoreFileWriter::Sync() const {
  for (const std::filesystem::path& path : written_) {
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    const absl::Status synced = file < 0 || fsync(file) != 0 ? FileFailure(path) : absl::OkStatus();
    if (file >= 0) close(file);
    QB_RETURN_IF_ERROR(synced);
  }
  return SyncDirectory(directory_.LogPath(number_).parent_path());
}

}  // namespace qbound::storage
