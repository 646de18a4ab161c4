#pragma once

#include <set>
#include <string>

#include "storage/database.h"

namespace qbound::storage {

// A data directory's place in a fleet.
struct ShardState {
  uint32_t number = 0;
  // The fleet's size, before and after the move under way. Both are 0 until it has joined.
  uint32_t from = 0;
  uint32_t to = 0;
  // Stores that their new home may be serving already.
  std::set<std::string> given_away;
};

// Nothing if the directory was never a shard's.
absl::StatusOr<std::optional<ShardState>> ReadShardState(const std::filesystem::path& data_dir);
// All of it or none.
absl::Status WriteShardState(const std::filesystem::path& data_dir, const ShardState& state);

}  // namespace qbound::storage
