#include "storage/shard_file.h"

#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace qbound::storage {
namespace {

constexpr char kShardFile[] = "shard.db";
constexpr FileKind kShardKind{
    .name = "shard file",
    .application_id = 0x51625368 /* "QbSh" */,
    .journal_mode = "DELETE",
    .schema = "CREATE TABLE shard (one INTEGER PRIMARY KEY, state BLOB, checksum INTEGER)"};

}  // namespace

absl::StatusOr<std::optional<ShardState>> ReadShardState(const std::filesystem::path& data_dir) {
  const std::filesystem::path path = data_dir / kShardFile;
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return std::nullopt;
  QB_ASSIGN_OR_RETURN(const auto database, OpenDatabase(path, kShardKind, Access::kCreate));
  return Guarded(path, [&]() -> absl::StatusOr<std::optional<ShardState>> {
    SQLite::Statement row(*database, "SELECT state, checksum FROM shard");
    if (!row.executeStep()) return std::nullopt;
    const auto text = ReadChecked(row, 0, 0);
    if (!text) return absl::DataLossError(path.string() + " is damaged");
    std::istringstream words{std::string(*text)};
    ShardState state;
    words >> state.number >> state.from >> state.to;
    for (std::string name; words >> name;) state.given_away.insert(name);
    return state;
  });
}

absl::Status WriteShardState(const std::filesystem::path& data_dir, const ShardState& state) {
  const std::filesystem::path path = data_dir / kShardFile;
  const std::string text = absl::StrCat(state.number, " ", state.from, " ", state.to, " ",
                                        absl::StrJoin(state.given_away, " "));
  QB_ASSIGN_OR_RETURN(const auto database, OpenDatabase(path, kShardKind, Access::kCreate));
  return Guarded(path, [&] {
    SQLite::Statement put(*database, "REPLACE INTO shard VALUES (1, ?, ?)");
    BindChecked(put, 1, text, 0);
    put.exec();
    return absl::OkStatus();
  });
}

}  // namespace qbound::storage
