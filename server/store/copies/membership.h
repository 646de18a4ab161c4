#pragma once

#include <mutex>

#include "storage/shard_file.h"

namespace qbound {

inline constexpr uint32_t kMostShards = 100;

// The last shard k for which the hash of "k/NAME" lies in the lowest 1 / (k + 1) of its range. So
// each gets an equal share, and a new shard only takes stores, from all alike. The hash and the
// rounding are those of nginx's split_clients, by which deploy/proxy/start has the same rule.
uint32_t HomeOf(const std::string& name, uint32_t shards);

// Which names a server answers for: all, unless it is a shard. Thread-safe.
//
// At most one shard answers for a name. While the fleet changes its size, a name whose home changes
// belongs to the old home until that gives the store away, and to the new one once that holds it.
// If there is no such store, it belongs to neither. A shard with an empty disk answers for nothing.
class Membership {
 public:
  // Refuses a directory that is another shard's, or a shard's if `shard` is not given.
  static absl::StatusOr<std::unique_ptr<Membership>> Open(const std::filesystem::path& data_dir,
                                                          std::optional<uint32_t> shard);

  bool sharded() const { return sharded_; }
  storage::ShardState state() const;

  // UNAVAILABLE unless this server answers for the name. `held` is whether it has such a store.
  absl::Status Admit(const std::string& name, bool held) const;
  // If it does not: the shard to try next.
  std::optional<uint32_t> Elsewhere(const std::string& name, bool held) const;
  // Whether the move under way takes the name away from here, or brings it.
  bool Leaves(const std::string& name) const;
  bool Arrives(const std::string& name) const;

  absl::Status Begin(uint32_t from, uint32_t to, const std::vector<std::string>& held);
  // The caller has seen that no shard has a store left to move.
  absl::Status Finish(uint32_t shards);

  // A store is refused while it is being copied, and for good once it is given away.
  void SetCopying(const std::string& name, bool copying);
  absl::Status GiveAway(const std::string& name, const std::vector<std::string>& held);
  bool IsMoving(const std::string& name) const;

 private:
  Membership(std::filesystem::path data_dir, bool sharded, storage::ShardState state)
      : data_dir_(std::move(data_dir)), sharded_(sharded), state_(std::move(state)) {}

  // Needs `mutex_`.
  uint32_t Keeper(const std::string& name, bool held) const;
  absl::Status Adopt(const storage::ShardState& next);

  const std::filesystem::path data_dir_;
  const bool sharded_;
  std::mutex writing_;  // taken before `mutex_`, which is never held across the disk
  mutable std::mutex mutex_;
  storage::ShardState state_;
  std::set<std::string> copying_;
};

}  // namespace qbound
