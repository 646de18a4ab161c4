#include "server/bounds/blocks/block_bounds.h"

namespace qbound {
namespace {

// The weights of the lower and the upper bound in each rule of choice.h.
constexpr std::array<std::array<double, 2>, 4> kRuleWeights{{{1, 0}, {0, 1}, {1, 1}, {-1, 1}}};
// More than one, as the best may not be admitted.
constexpr size_t kPeaksARule = 8;

}  // namespace

std::vector<Point> BlockBounds::Peaks(const Point& state, const Box& limits) const {
  std::vector<Point> points;
  for (const auto& [lower_weight, upper_weight] : kRuleWeights) {
    auto peaks = tree_.Peaks(state, limits, lower_weight, upper_weight);
    std::ranges::sort(peaks, std::greater());
    peaks.resize(std::min(peaks.size(), kPeaksARule));
    for (const auto& peak : peaks) points.push_back(peak.second);
  }
  return points;
}

std::vector<Point> BlockBounds::Suggest(int count, const std::optional<Box>& /*starts*/,
                                        const Lending& lending) const {
  std::vector<Point> points;
  if (count > 0 && !widest_given_.exchange(true)) points.push_back(tree_.Widest());
  if (std::ssize(points) == count) return points;
  const HoleFinder::Terrain terrain{.width = [this](const Point& x) { return Q(x).width(); },
                                    .lending = lending};
  std::ranges::copy(holes_->Anywhere(count - static_cast<int>(points.size()), terrain),
                    std::back_inserter(points));
  return points;
}

}  // namespace qbound
