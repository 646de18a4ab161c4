#include "server/estimate/vertices/value_iteration.h"

namespace qbound {
namespace {

constexpr size_t kBytesAMove = 256;      // its tally, its copies in a solve, and its entries
constexpr int kMostSolves = 10;          // one after the other, while the values still move
constexpr double kRestingChange = 1e-7;  // in a sweep, as a share of the largest reward

}  // namespace

Tally& VertexValueIteration::TallyOf(std::pmr::vector<Tally>& tallies, uint64_t from, uint64_t to) {
  const auto found = std::ranges::find(tallies, to, &Tally::to);
  if (found != tallies.end()) return *found;
  ++moves_;
  tallies.reserve(lattice_.space().states + 1);
  return tallies.emplace_back(Tally{from, to});
}

void VertexValueIteration::Learn(uint64_t pair, const Transition& transition) {
  if (at_budget()) return;
  std::pmr::vector<Tally>& tallies = TalliesOf(pair);
  const double discount = DiscountOf(transition);
  const auto move = [&](uint64_t to, double weight) {
    TallyOf(tallies, pair, to).Count(weight, transition.reward, discount);
  };
  if (transition.terminated) return move(Tally::kEnded, 1);
  lattice_.Spread(transition.to, move);
}

std::vector<std::span<const Tally>> VertexValueIteration::InOrder() const {
  std::vector<std::pair<uint64_t, std::span<const Tally>>> keyed(tallies_.begin(), tallies_.end());
  std::ranges::sort(keyed, {}, [](const auto& pair) { return pair.first; });
  return {std::from_range, std::views::values(keyed)};
}

Task VertexValueIteration::Solve() {
  const uint64_t changes = changes_;
  const Table table(InOrder(), lattice_.actions());
  const Interval rewards = table.rewards();
  const size_t stranded = discount_ == 1 ? table.CountStranded() : 0;
  const double worst = rewards.lo / (1 - std::min(discount_, kSafeDiscount));
  Table::Objective objective{.untried_value = -kInfinity,
                             .unvisited_value = worst,
                             .tolerance = kRestingChange * rewards.magnitude()};
  bool converged = tallies_.empty();
  const QbPolicy& before = estimate_->frozen();
  std::vector<QbEntry> entries(before.entries, before.entries + before.entry_count);
  co_yield {};

  // Where a vertex is stranded, values that still move after one solve will never rest.
  for (int solves = stranded > 0 ? 1 : kMostSolves; solves > 0 && !converged; --solves) {
    co_yield elements_of(table.Solve(objective, 1, entries, converged));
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
      co_yield elements_of(table.Solve(objective, 1, entries, converged));
    }
  }
  double lowest = worst;
  for (const QbEntry& entry : entries) lowest = std::min(lowest, entry.value);
  estimate_ = lattice_.Freeze(std::move(entries), lowest - objective.tolerance, std::move(problem));
  published_ = changes;
}

bool VertexValueIteration::Work() {
  if (!job_ && published_ != changes_) job_.emplace(Solve());
  if (job_ && !job_->Resume()) job_.reset();
  return published_ != changes_;
}

size_t VertexValueIteration::memory_bytes() const { return moves_ * kBytesAMove; }

void VertexValueIteration::SaveValues(ArchiveWriter& archive) const {
  archive.Write<uint64_t>(moves_);
  for (const std::span<const Tally> tallies : InOrder()) {
    for (const Tally& tally : tallies) {
      for (const uint64_t end : {tally.from, tally.to}) archive.Write(end);
      for (const double x : {tally.count, tally.reward, tally.discount}) archive.Write(x);
    }
  }
}

bool VertexValueIteration::LoadValues(ArchiveReader& archive) {
  for (auto count = archive.Read<uint64_t>(); count > 0 && archive.ok(); --count) {
    const Tally tally{archive.Read<uint64_t>(), archive.Read<uint64_t>(), archive.Read<double>(),
                      archive.Read<double>(), archive.Read<double>()};
    if (tally.from >= lattice_.pairs() || !tally.sound()) return false;
    TallyOf(TalliesOf(tally.from), tally.from, tally.to) = tally;
  }
  return archive.ok();
}

}  // namespace qbound
