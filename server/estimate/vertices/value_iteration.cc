#include "server/estimate/vertices/value_iteration.h"

#include "absl/container/flat_hash_set.h"

namespace qbound {
namespace {

constexpr size_t kBytesAMove = 256;      // its node, its copies in a solve, and its entries
constexpr int kMostSolves = 10;          // one after the other, while the values still move
constexpr double kRestingChange = 1e-7;  // in a sweep, as a share of the largest reward

// The vertices from which no actions ever lead to an ending, or to a vertex that was not tried.
size_t CountStranded(const std::vector<Tally>& tallies, uint64_t actions) {
  absl::flat_hash_set<uint64_t> stranded;
  std::vector<std::pair<uint64_t, uint64_t>> arrivals;  // to a vertex, from another
  for (const Tally& tally : tallies) {
    stranded.insert(tally.from / actions);
    arrivals.emplace_back(tally.to, tally.from / actions);
  }
  std::ranges::sort(arrivals);
  std::vector<uint64_t> freed;
  for (const auto& [to, from] : arrivals) {
    if (!stranded.contains(to)) freed.push_back(from);
  }
  while (!freed.empty()) {
    const uint64_t vertex = freed.back();
    freed.pop_back();
    if (stranded.erase(vertex) == 0) continue;
    for (auto at = std::ranges::lower_bound(arrivals, std::pair(vertex, uint64_t{0}));
         at != arrivals.end() && at->first == vertex; ++at) {
      freed.push_back(at->second);
    }
  }
  return stranded.size();
}

}  // namespace

void VertexValueIteration::Learn(uint64_t pair, const Transition& transition) {
  if (at_budget()) return;
  const auto move = [&](uint64_t to, double weight) {
    Tally& tally = tallies_.try_emplace({pair, to}, Tally{pair, to}).first->second;
    const double share = weight / (tally.count += weight);
    tally.reward = std::lerp(tally.reward, transition.reward, share);
    tally.discount = std::lerp(tally.discount, DiscountOf(transition), share);
  };
  if (transition.terminated) return move(Tally::kEnded, 1);
  lattice_.Spread(transition.to, move);
}

Task VertexValueIteration::Solve() {
  const uint64_t changes = changes_;
  std::vector<Tally> tallies;
  Interval rewards;
  for (const auto& [key, tally] : tallies_) {
    tallies.push_back(tally);
    rewards = Hull(rewards, {tally.reward, tally.reward});
  }
  const size_t stranded = discount_ == 1 ? CountStranded(tallies, lattice_.actions()) : 0;
  const double worst = rewards.lo / (1 - std::min(discount_, kSafeDiscount));
  Table::Objective objective{.untried_value = -kInfinity,
                             .unvisited_value = worst,
                             .tolerance = kRestingChange * rewards.magnitude()};
  bool converged = tallies.empty();
  const Table table(std::move(tallies), lattice_.actions());
  const QbPolicy& before = estimate_->frozen();
  std::vector<QbEntry> entries(before.entries, before.entries + before.entry_count);
  co_yield {};

  // Where a vertex is stranded, values that still move after one solve will never rest.
  for (int solves = stranded > 0 ? 1 : kMostSolves; solves > 0 && !converged; --solves) {
    for (Task t = table.Solve(objective, 1, entries, converged); t.Resume();) co_yield {};
  }
  std::string problem = Shortfall(entries.size());
  if (!converged && discount_ > kSafeDiscount) {
    problem = kDivergence;
    if (stranded > 0) {
      problem += " The fixed mesh is too coarse, or the plant has no way out: from " +
                 std::to_string(stranded) + " vertices no steps reach an ending.";
    }
    objective.max_discount = kSafeDiscount;
    entries.clear();
    for (int solves = kMostSolves; solves > 0 && !converged; --solves) {
      for (Task t = table.Solve(objective, 1, entries, converged); t.Resume();) co_yield {};
    }
  }
  double lowest = worst;
  for (const QbEntry& entry : entries) lowest = std::min(lowest, entry.value);
  estimate_ = lattice_.Freeze(std::move(entries), lowest - objective.tolerance, std::move(problem));
  published_ = changes;
}

bool VertexValueIteration::Work() {
  if (!task_ && published_ != changes_) task_.emplace(Solve());
  if (task_ && !task_->Resume()) task_.reset();
  return published_ != changes_;
}

size_t VertexValueIteration::memory_bytes() const { return tallies_.size() * kBytesAMove; }

void VertexValueIteration::SaveValues(ArchiveWriter& archive) const {
  archive.Write<uint64_t>(tallies_.size());
  for (const auto& [key, tally] : tallies_) {
    for (const uint64_t end : {tally.from, tally.to}) archive.Write(end);
    for (const double x : {tally.count, tally.reward, tally.discount}) archive.Write(x);
  }
}

bool VertexValueIteration::LoadValues(ArchiveReader& archive) {
  for (auto count = archive.Read<uint64_t>(); count > 0 && archive.ok(); --count) {
    const Tally tally{archive.Read<uint64_t>(), archive.Read<uint64_t>(), archive.Read<double>(),
                      archive.Read<double>(), archive.Read<double>()};
    if (tally.from >= lattice_.pairs() || !Interval{1e-100, 0x1p64}.Contains(tally.count) ||
        !std::isfinite(tally.reward) || !Interval{0, 1}.Contains(tally.discount)) {
      return false;
    }
    tallies_[{tally.from, tally.to}] = tally;
  }
  return archive.ok();
}

}  // namespace qbound
