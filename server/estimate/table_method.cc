#include "server/estimate/table_method.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"

namespace qbound {
namespace {

constexpr size_t kBytesPerTally = 256;  // with its index, its copy in a solve, and its entries
constexpr size_t kSmallTable = 4096;    // tallies; up to here every transition is solved for
constexpr size_t kManyNewOutcomes = 32;

std::vector<QbEntry> EntriesOf(const QbPolicy& policy, double reward_scale) {
  std::vector<QbEntry> entries(policy.entries, policy.entries + policy.entry_count);
  for (QbEntry& entry : entries) entry.value *= policy.settings->reward_scale / reward_scale;
  return entries;
}

Table TableOf(std::vector<Tally> tallies, uint64_t actions) {
  std::ranges::sort(tallies, {}, [](const Tally& t) { return std::pair(t.from, t.to); });
  std::vector<std::span<const Tally>> pairs;
  const auto same_pair = [](const Tally& a, const Tally& b) { return a.from == b.from; };
  for (const auto& pair : std::views::chunk_by(tallies, same_pair)) pairs.emplace_back(pair);
  return {pairs, actions};
}

}  // namespace

bool TableMethod::Suits(const Space& space) {
  double points = 1;
  for (const Axis& axis : space.axes) points *= axis.discrete() ? axis.values.size() : kInfinity;
  return points < 0x1p62 && space.parameters.empty();
}

TableMethod::TableMethod(Space space, double discount, size_t memory_budget_bytes, uint64_t window)
    : space_(std::move(space)),
      discount_(discount),
      capacity_(std::clamp<size_t>(memory_budget_bytes / kBytesPerTally, 64, 1 << 19)),
      window_(window),
      estimate_(std::make_shared<Estimate>(space_)) {}

uint64_t TableMethod::Key(const Point& point, int begin, int end) const {
  uint64_t key = 0;
  for (int i = begin; i < end; ++i) {
    const Axis& axis = space_.axes[i];
    key = key * axis.values.size() + static_cast<uint64_t>(axis.range.Clamp(point[i]));
  }
  return key;
}

// A transition that is one window old counts e^-5.
void TableMethod::Age(Tally& tally) const {
  const double age = added_ - std::exchange(tally.dated, added_);
  if (window_ > 0) tally.count = std::max(tally.count * std::exp(-5 * age / window_), 1e-100);
}

void TableMethod::Add(std::span<const Transition> transitions) {
  for (const Transition& t : transitions) {
    ++added_;
    const std::pair key(Key(t.from, 0, space_.size()),
                        t.terminated ? Tally::kEnded : Key(t.to, 0, space_.states));
    auto found = index_.find(key);
    if (found == index_.end()) {
      if (at_budget()) continue;
      found = index_.emplace(key, tallies_.size()).first;
      tallies_.push_back({key.first, key.second});
    }
    Tally& tally = tallies_[found->second];
    Age(tally);
    tally.Count(1, t.reward, t.terminated ? 0 : std::pow(discount_, t.periods));
  }
}

// A solve costs as much as the table is large, so a large one waits for a share of new data, or
// for a few new outcomes.
bool TableMethod::Due() const {
  const uint64_t counted = window_ > 0 ? std::min(solved_, window_) : solved_;
  const bool news =
      tallies_.size() <= kSmallTable || tallies_.size() >= solved_tallies_ + kManyNewOutcomes;
  return added_ - solved_ > (news ? 0 : counted / 2);
}

Task TableMethod::Solve() {
  const uint64_t transitions = added_;
  solved_tallies_ = tallies_.size();
  Draft draft{.states = space_.states};
  uint64_t actions = 1;
  for (int i = 0; i < space_.size(); ++i) {
    draft.axes.push_back(UnitAxis(space_.axes[i], space_.axes[i].range));
    if (i < space_.states) continue;
    actions *= space_.axes[i].values.size();
    draft.settings.levels[i - space_.states] = static_cast<int64_t>(
        std::min<size_t>(space_.axes[i].values.size(), space_.actions() < 3 ? 64 : 16));
  }
  const auto [least, most] = std::ranges::minmax(tallies_, {}, &Tally::reward);
  const double largest = Interval{least.reward, most.reward}.magnitude();
  const double scale = draft.settings.reward_scale = largest > 0 ? largest : 1;
  const double horizon = 1 / (1 - std::min(discount_, kSafeDiscount));
  const double worst = std::min(least.reward / scale, 0.0) * horizon;
  for (Tally& tally : tallies_) Age(tally);
  const Table table = TableOf(tallies_, actions);
  Draft explorer = draft;
  co_yield {};

  Table::Objective objective{
      .untried_value = -kInfinity, .unvisited_value = worst, .tolerance = 1e-10};
  bool converged = false;
  draft.entries = EntriesOf(estimate_->frozen(), scale);
  co_yield elements_of(table.Solve(objective, scale, draft.entries, converged));
  const bool diverged = !converged && discount_ > kSafeDiscount;
  if (diverged) {
    objective.max_discount = kSafeDiscount;
    draft.entries.clear();
    co_yield elements_of(table.Solve(objective, scale, draft.entries, converged));
  }
  draft.settings.unknown_value =
      std::min(worst, std::ranges::min(draft.entries, {}, &QbEntry::value).value) - 1e-6;

  // Optimism (R-max): whatever was not tried is better than anything that was.
  const double hope = explorer.settings.unknown_value = 2 * horizon;
  objective = {kSafeDiscount, 0.25 / horizon, hope, hope, 1e-3};
  explorer.entries = EntriesOf(estimate_->explorer(), scale);
  co_yield elements_of(table.Solve(objective, scale, explorer.entries, converged));

  estimate_ = Estimate::Open(space_, draft.Pack(), explorer.Pack(), diverged ? kDivergence : "");
  solved_ = transitions;
}

bool TableMethod::Work() {
  if (!job_ && Due()) job_.emplace(Solve());
  if (job_ && !job_->Resume()) job_.reset();
  return job_ || Due();
}

void TableMethod::Save(ArchiveWriter& archive) const {
  std::vector<uint64_t> keys;
  std::vector<double> numbers;
  for (Tally tally : tallies_) {
    Age(tally);
    keys.insert(keys.end(), {tally.from, tally.to});
    numbers.insert(numbers.end(), {tally.count, tally.reward, tally.discount});
  }
  archive.Write(added_);
  archive.Write(solved_);
  archive.Write(keys);
  archive.Write(numbers);
  estimate_->Save(archive);
}

bool TableMethod::Load(ArchiveReader& archive) {
  added_ = archive.Read<uint64_t>();
  solved_ = archive.Read<uint64_t>();
  const std::vector<uint64_t> keys = archive.ReadVector<uint64_t>();
  const std::vector<double> numbers = archive.ReadVector<double>();
  for (size_t n = 0; 2 * n + 2 <= keys.size() && 3 * n + 3 <= numbers.size(); ++n) {
    const Tally tally{keys[2 * n],        keys[2 * n + 1],    numbers[3 * n],
                      numbers[3 * n + 1], numbers[3 * n + 2], added_};
    if (!tally.sound()) return false;
    index_.emplace(std::pair(tally.from, tally.to), n);
    tallies_.push_back(tally);
  }
  solved_tallies_ = tallies_.size();
  estimate_ = Estimate::Load(space_, archive);
  return estimate_ && solved_ <= added_ && tallies_.empty() == (added_ == 0);
}

size_t TableMethod::memory_bytes() const { return tallies_.size() * kBytesPerTally; }

}  // namespace qbound
