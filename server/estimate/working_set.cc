#include "server/estimate/working_set.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "server/space/z_order.h"

namespace qbound {
namespace {

struct Keyed {
  uint64_t key;
  int index;
};

// The ends and beginnings of episodes are few and precious, so the first two bits keep them apart.
std::vector<Keyed> MortonOrder(const Space& space, std::span<const Witness> witnesses) {
  ZOrder keys(space.size());
  for (const Witness& w : witnesses) keys.Include(w.from);
  std::vector<Keyed> order(witnesses.size());
  for (int n = 0; n < std::ssize(witnesses); ++n) {
    const uint64_t key = keys.Key(witnesses[n].from);
    order[n] = {key | uint64_t{witnesses[n].terminated} << 63 | uint64_t{witnesses[n].first} << 62,
                n};
  }
  std::ranges::sort(order, {}, &Keyed::key);
  return order;
}

// Where a witness lost to a newer one, in a knock-out among ever larger cells.
struct Defeat {
  int level = 65;  // the number of low bits in which keys within that cell differ
  int winner = -1;
};

// Returns the newest witness of a cell.
int KnockOut(std::span<const Keyed> cell, std::vector<Defeat>& defeats) {
  if (cell.size() == 1) return cell[0].index;
  const int level = std::bit_width(cell.front().key ^ cell.back().key);
  const auto lower = [&](const Keyed& k) { return (k.key >> (level - 1) & 1) == 0; };
  const size_t half =
      level == 0 ? cell.size() / 2 : std::ranges::partition_point(cell, lower) - cell.begin();
  const int left = KnockOut(cell.first(half), defeats);
  const int right = KnockOut(cell.subspan(half), defeats);
  defeats[std::min(left, right)] = {level, std::max(left, right)};
  return std::max(left, right);
}

}  // namespace

void Thin(const Space& space, size_t count, size_t spared, std::vector<Witness>& witnesses) {
  if (witnesses.size() <= count + spared) return;
  std::vector<Defeat> defeats(witnesses.size() - spared);
  KnockOut(MortonOrder(space, std::span(witnesses).first(defeats.size())), defeats);

  // Those that lost in the smallest cells go, the oldest first.
  std::array<size_t, 66> to_drop{};
  for (const Defeat& defeat : defeats) ++to_drop[defeat.level];
  size_t surplus = defeats.size() - count;
  for (size_t& at_level : to_drop) surplus -= at_level = std::min(at_level, surplus);

  size_t kept = 0;
  for (size_t n = 0; n < witnesses.size(); ++n) {
    if (n < defeats.size() && to_drop[defeats[n].level] > 0) {
      --to_drop[defeats[n].level];
      witnesses[defeats[n].winner].weight += witnesses[n].weight;
    } else {
      witnesses[kept++] = witnesses[n];
    }
  }
  witnesses.resize(kept);
}

void WorkingSet::Add(const Transition& transition) {
  if (witnesses_.size() >= capacity_) {
    Thin(space_, capacity_ / 2, std::min<uint64_t>(window_, capacity_ / 4), witnesses_);
  }
  const bool continues =
      !witnesses_.empty() && !witnesses_.back().terminated &&
      std::equal(transition.from.begin(), transition.from.begin() + space_.states,
                 witnesses_.back().to.begin());
  const uint64_t number = witnesses_.empty() ? 0 : witnesses_.back().position + 1;
  witnesses_.push_back({transition, 1, !continues});
  witnesses_.back().position = number;  // the window does not count what was excluded
}

std::vector<Witness> WorkingSet::Witnesses() const {
  std::vector<Witness> copy = witnesses_;
  for (Witness& w : copy) {
    const double behind = copy.back().position - w.position;
    if (window_ > 0) w.age = static_cast<int>(std::min<double>(4 * behind / window_, kOldest));
  }
  return copy;
}

void WorkingSet::Save(ArchiveWriter& archive) const {
  std::vector<double> numbers;
  for (const Witness& w : witnesses_) {
    numbers.insert(numbers.end(), w.from.begin(), w.from.begin() + space_.size());
    numbers.insert(numbers.end(), w.to.begin(), w.to.begin() + space_.states);
    numbers.insert(numbers.end(), {w.reward, w.periods, w.terminated ? 1.0 : 0.0, w.weight,
                                   w.first ? 1.0 : 0.0, static_cast<double>(w.position)});
  }
  archive.Write(numbers);
}

bool WorkingSet::Load(ArchiveReader& archive) {
  const std::vector<double> numbers = archive.ReadVector<double>();
  const size_t stride = space_.size() + space_.states + 6;
  const auto finite = [](double x) { return std::isfinite(x); };
  if (numbers.size() % stride != 0 || !std::ranges::all_of(numbers, finite)) return false;
  for (auto next = numbers.begin(); next != numbers.end();) {
    Witness& w = witnesses_.emplace_back();
    for (int i = 0; i < space_.size(); ++i) w.from[i] = *next++;
    for (int i = 0; i < space_.states; ++i) w.to[i] = *next++;
    w.reward = *next++;
    w.periods = *next++;
    w.terminated = *next++ != 0;
    w.weight = *next++;
    w.first = *next++ != 0;
    w.position = static_cast<uint64_t>(std::clamp(*next++, 0.0, 0x1p63));
    if (w.periods <= 0 || w.weight < 1 || w.weight > 0x1p64) return false;
  }
  Thin(space_, capacity_, 0, witnesses_);
  return archive.ok();
}

}  // namespace qbound
