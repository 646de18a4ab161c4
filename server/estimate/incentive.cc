#include "server/estimate/incentive.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/mesh.h"

namespace qbound {
namespace {

// How much the choice of action alone changes the reward at a typical state, endings apart.
double CostOfActing(std::span<const Sample> samples, const Draft& draft) {
  const QbPolicy policy = draft.view();
  std::vector<double> ranges{0};
  for (size_t n = 0; n < samples.size(); n += samples.size() / 16 + 1) {
    Interval rewards = kNothing;
    for (int a = 0; a < QbGridSize(&policy); ++a) {
      QbPath path{.weight = 1};
      std::copy_n(samples[n].inputs.begin(), draft.states, path.at);
      QbGridAction(&policy, a, path.at);
      QbStep(&policy.model, 1, &path);
      if (path.weight == 1) rewards = Hull(rewards, {path.reward, path.reward});
    }
    if (!rewards.empty()) ranges.push_back(rewards.width());
  }
  std::ranges::sort(ranges);
  return ranges[ranges.size() / 2];
}

}  // namespace

double RewardSpread(std::span<const Sample> samples, const Draft& draft) {
  std::vector<double> rewards;
  for (const Sample& s : samples) {
    if (!s.terminated) rewards.push_back(s.reward);
  }
  if (rewards.empty()) return 0.01;
  std::ranges::sort(rewards);
  // The median shortfall does not grow when the explorer strays, as a variance would.
  const double median = rewards[rewards.size() / 2];
  const double spread = rewards.back() - median + 3 * CostOfActing(samples, draft);
  if (spread > 1e-3 * std::abs(median)) return spread;
  // All that tells such a plant's states apart is when the episode ends, which must still count.
  return median != 0 ? 0.8 * std::abs(median) : 0.01;
}

std::vector<float> ExplorationBonus(const Space& space, const Draft& draft,
                                    std::span<const float> density, double spread) {
  // A logarithm still rises well away from the data, and so draws the explorer outwards.
  const auto familiarity = [](float nearby) { return std::log1p(1e3F * nearby); };
  const double most = std::max(familiarity(std::ranges::max(density)), 1.0F);
  const QbMesh mesh = draft.view().mesh;
  Box inside;
  for (int i = 0; i < draft.states; ++i) {
    const Axis& axis = space.axes[i];
    inside[i] = axis.kind == Axis::Kind::kContinuous
                    ? Interval{QbToUnit(&draft.axes[i], axis.range.lo) + 1e-6,
                               QbToUnit(&draft.axes[i], axis.range.hi) - 1e-6}
                    : kEverything;
  }
  std::vector<float> bonus(density.size());
  for (int vertex = 0; vertex < std::ssize(density); ++vertex) {
    bool wanted = true;
    for (int i = 0; i < draft.states; ++i) wanted &= inside[i].Contains(*KnotOf(mesh, vertex, i));
    if (wanted) bonus[vertex] = spread * (1 - familiarity(density[vertex]) / most);
  }
  return bonus;
}

}  // namespace qbound
