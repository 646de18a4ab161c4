#include "server/store/copies/membership.h"

#include <cstring>

#include "absl/strings/str_format.h"
#include "server/store/events.h"

namespace qbound {

namespace {

// Appleby's 32-bit MurmurHash2, with seed 0.
uint32_t MurmurHash2(std::string_view text) {
  constexpr uint32_t kMultiplier = 0x5bd1e995;
  auto hash = static_cast<uint32_t>(text.size());
  for (size_t at = 0; at < text.size(); at += 4) {
    const std::string_view bytes = text.substr(at, 4);
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    if (bytes.size() < 4) {
      hash = (hash ^ word) * kMultiplier;
    } else {
      word *= kMultiplier;
      hash = (hash * kMultiplier) ^ ((word ^ (word >> 24)) * kMultiplier);
    }
  }
  hash = (hash ^ (hash >> 13)) * kMultiplier;
  return hash ^ (hash >> 15);
}

}  // namespace

uint32_t HomeOf(const std::string& name, uint32_t shards) {
  for (uint32_t k = shards; k-- > 1;) {
    const uint64_t share = 10'000 / (k + 1);  // in hundredths of a percent
    if (MurmurHash2(absl::StrCat(k, "/", name)) < share * 0xffffffff / 10'000) return k;
  }
  return 0;
}

absl::StatusOr<std::unique_ptr<Membership>> Membership::Open(const std::filesystem::path& data_dir,
                                                             std::optional<uint32_t> shard) {
  QB_ASSIGN_OR_RETURN(const auto stored, storage::ReadShardState(data_dir));
  if (stored && stored->number != shard) {
    return absl::FailedPreconditionError(
        absl::StrFormat("--shard: %s belongs to a fleet; start its server with --shard %d",
                        data_dir.string(), stored->number));
  }
  return std::unique_ptr<Membership>(
      new Membership(data_dir, shard.has_value(),
                     stored.value_or(storage::ShardState{.number = shard.value_or(0)})));
}

storage::ShardState Membership::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

uint32_t Membership::Keeper(const std::string& name, bool held) const {
  // A shard that has yet to join is probably being added to those below it.
  if (state_.to == 0) return HomeOf(name, state_.number);
  const uint32_t before = HomeOf(name, state_.from);
  const uint32_t after = HomeOf(name, state_.to);
  if (state_.number == before) return held && !state_.given_away.contains(name) ? before : after;
  return state_.number == after && held ? after : before;
}

absl::Status Membership::Admit(const std::string& name, bool held) const {
  if (!sharded_) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  if (state_.to == 0) {
    return absl::UnavailableError(
        absl::StrFormat("shard %d has not joined its fleet; run qbound reshard", state_.number));
  }
  const uint32_t keeper = Keeper(name, held);
  if (keeper == state_.number && !copying_.contains(name)) return absl::OkStatus();
  if (HomeOf(name, state_.from) != HomeOf(name, state_.to)) {
    return absl::UnavailableError(absl::StrFormat(
        "store: the name '%s' is moving to shard %d; try again, or finish qbound reshard %d", name,
        HomeOf(name, state_.to), state_.to));
  }
  return absl::UnavailableError(absl::StrFormat(
      "store: '%s' belongs on shard %d, and this is shard %d; call the proxy, with the header "
      "'qbound-store: %s'",
      name, keeper, state_.number, name));
}

std::optional<uint32_t> Membership::Elsewhere(const std::string& name, bool held) const {
  const std::lock_guard lock(mutex_);
  const uint32_t keeper = Keeper(name, held);
  return keeper == state_.number ? std::nullopt : std::optional(keeper);
}

bool Membership::Leaves(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return HomeOf(name, state_.from) == state_.number && HomeOf(name, state_.to) != state_.number;
}

bool Membership::Arrives(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return HomeOf(name, state_.from) != state_.number && HomeOf(name, state_.to) == state_.number;
}

absl::Status Membership::Adopt(const storage::ShardState& next) {
  QB_RETURN_IF_ERROR(storage::WriteShardState(data_dir_, next));
  LogEvent(Severity::kInfo, next.from == next.to ? "fleet settled" : "fleet changing",
           {{"shard", next.number}, {"from", next.from}, {"to", next.to}});
  const std::lock_guard lock(mutex_);
  state_ = next;
  return absl::OkStatus();
}

absl::Status Membership::Begin(uint32_t from, uint32_t to, const std::vector<std::string>& held) {
  if (std::min(from, to) < 1 || std::max(from, to) > kMostShards) {
    return absl::InvalidArgumentError(
        absl::StrFormat("fleet: must have 1 to %d shards", kMostShards));
  }
  const std::lock_guard writing(writing_);
  const storage::ShardState now = state();
  const bool settled = now.from == now.to;
  const bool outside = settled && now.number >= now.to;
  if (!outside && now.to == to && (settled || now.from == from)) return absl::OkStatus();
  if (!outside && (!settled || now.to != from)) {
    return absl::FailedPreconditionError(
        absl::StrFormat("fleet: shard %d expects %d shards; run qbound reshard %d first",
                        now.number, now.to, now.to));
  }
  for (const std::string& name : held) {
    if (HomeOf(name, from) == now.number) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "fleet: shard %d holds '%s', which belongs on shard %d of %d; start its server without "
        "--shard, and export and delete that store",
        now.number, name, HomeOf(name, from), from));
  }
  return Adopt({.number = now.number, .from = from, .to = to});
}

absl::Status Membership::Finish(uint32_t shards) {
  const std::lock_guard writing(writing_);
  const storage::ShardState now = state();
  if (now.to != shards) return absl::FailedPreconditionError("shards: no such move is under way");
  if (now.from == shards) return absl::OkStatus();
  return Adopt({.number = now.number, .from = shards, .to = shards});
}

void Membership::SetCopying(const std::string& name, bool copying) {
  const std::lock_guard lock(mutex_);
  copying ? void(copying_.insert(name)) : void(copying_.erase(name));
}

absl::Status Membership::GiveAway(const std::string& name, const std::vector<std::string>& held) {
  const std::lock_guard writing(writing_);
  storage::ShardState next = state();
  std::erase_if(next.given_away,
                [&](const std::string& gone) { return !std::ranges::contains(held, gone); });
  next.given_away.insert(name);
  // If this fails and lands all the same, a restart only refuses the store until it is moved.
  QB_RETURN_IF_ERROR(storage::WriteShardState(data_dir_, next));
  const std::lock_guard lock(mutex_);
  state_ = std::move(next);
  return absl::OkStatus();
}

bool Membership::IsMoving(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return copying_.contains(name) || state_.given_away.contains(name);
}

}  // namespace qbound
