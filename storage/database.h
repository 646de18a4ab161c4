#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <google/protobuf/message_lite.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "storage/status.h"

namespace qbound::storage {

// Of every file that this release writes.
inline constexpr int kFormatVersion = 2;

// One kind of qbound's SQLite files.
struct FileKind {
  const char* name;
  int32_t application_id;
  const char* journal_mode;
  const char* schema;        // of format 1
  const char* upgrade = "";  // from there to the present format; harmless to repeat
};

enum class Access { kCreate, kWrite, kRead };

// Opens a file whose commits are durable. It refuses another program's database and a newer format,
// and changes neither. Only kCreate makes a missing file. All but kRead upgrade an older format.
absl::StatusOr<std::unique_ptr<SQLite::Database>> OpenDatabase(const std::filesystem::path& path,
                                                               const FileKind& kind, Access access);

// Removes a database with its journals.
void RemoveDatabase(const std::filesystem::path& path);
// Renames a closed database, with its journals, to NAME.damaged.
void SetDatabaseAside(const std::filesystem::path& path);

// Makes the folder's entries survive a power cut.
absl::Status SyncDirectory(const std::filesystem::path& path);

// SQLite does not notice a flipped bit in a blob, so every blob is stored with one of these.
int64_t Checksum(std::string_view bytes, uint64_t seed = 0);

// Binds a blob and its checksum to two consecutive parameters. `bytes` must outlive the statement's
// step. The seed ties the blob to its row.
void BindChecked(SQLite::Statement& statement, int parameter, std::string_view bytes,
                 uint64_t seed);
// The blob in `column`, if the next column holds its checksum. Valid until the statement's next
// step.
std::optional<std::string_view> ReadChecked(SQLite::Statement& statement, int column,
                                            uint64_t seed);

// As ReadChecked, into a message. False if the blob is damaged.
bool ParseChecked(SQLite::Statement& statement, int column, uint64_t seed,
                  google::protobuf::MessageLite& message);

absl::Status ToStatus(const SQLite::Exception& error, const std::filesystem::path& path);

// Runs `work`, which returns a Status or a StatusOr, and turns SQLite's exceptions into statuses.
template <typename Work>
auto Guarded(const std::filesystem::path& path, Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    return ToStatus(error, path);
  }
}

}  // namespace qbound::storage
