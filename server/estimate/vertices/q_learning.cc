#include "server/estimate/vertices/q_learning.h"

#include <utility>

namespace qbound {
namespace {

constexpr size_t kBytesAPair = 128;  // its node, and its entry in a draft and in both images

}  // namespace

void VertexQLearning::Learn(uint64_t pair, const Transition& transition) {
  if (at_budget() && !values_.contains(pair)) return;
  std::vector<double> next(lattice_.actions());
  lattice_.Spread(transition.to, [&](int vertex, double weight) {
    const uint64_t first = vertex * lattice_.actions();
    for (auto at = values_.lower_bound(first);
         at != values_.end() && at->first < first + next.size(); ++at) {
      next[at->first - first] += weight * at->second;
    }
  });
  // Q ← (1 - α) Q + α (r + γ max_a' Q(s', a')), which is what (21) means.
  const double target = transition.reward + DiscountOf(transition) * std::ranges::max(next);
  double& value = values_[pair];
  value = std::lerp(value, target, lattice_.mesh().step_size);
}

bool VertexQLearning::Work() {
  if (std::exchange(published_, changes_) == changes_) return false;
  std::vector<QbEntry> entries;
  entries.reserve(values_.size());
  for (const auto& [pair, value] : values_) entries.push_back({pair, value});
  estimate_ = lattice_.Freeze(std::move(entries), 0, Shortfall(values_.size()));
  return false;
}

size_t VertexQLearning::memory_bytes() const { return values_.size() * kBytesAPair; }

void VertexQLearning::SaveValues(ArchiveWriter& archive) const {
  archive.Write<uint64_t>(values_.size());
  for (const auto& [pair, value] : values_) {
    archive.Write(pair);
    archive.Write(value);
  }
}

bool VertexQLearning::LoadValues(ArchiveReader& archive) {
  for (auto count = archive.Read<uint64_t>(); count > 0 && archive.ok(); --count) {
    const auto pair = archive.Read<uint64_t>();
    const auto value = archive.Read<double>();
    if (pair >= lattice_.pairs() || !std::isfinite(value)) return false;
    values_[pair] = value;
  }
  return archive.ok();
}

}  // namespace qbound
