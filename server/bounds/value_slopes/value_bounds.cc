#include "server/bounds/value_slopes/value_bounds.h"

#include <random>

#include "server/bounds/value_slopes/action_cover.h"

namespace qbound {
namespace {

// Enough peaks for the policies; further ones are lower still.
constexpr int kMostPeaks = 64;
// With starts, each suggestion is the best of this many reachable points.
constexpr int kChoices = 6;
constexpr double kLongestHorizon = 0.99;

}  // namespace

PyramidTree::Found ValueBounds::Lowest(const Point& point, Side side, bool any_action) const {
  return envelope_.tree.Lowest(
      point, {.side = side, .ceiling = Height(premises().value(), side), .any_action = any_action});
}

Point ValueBounds::WithActionOf(int sample, Point state) const {
  const Space& space = premises().space();
  if (sample == PyramidTree::kNone) return state;
  std::copy_n(samples_.from(sample) + space.states, space.actions(), state.begin() + space.states);
  return state;
}

Interval ValueBounds::QInside(const Point& point) const {
  const Interval bound{-Lowest(point, kLower, false).value, Lowest(point, kUpper, false).value};
  return bound.Widened(envelope_.blur);
}

Interval ValueBounds::VInside(const Point& state) const {
  ActionCover cover(envelope_, samples_, premises().value().hi);
  cover.Start(state, premises().box(), {});
  cover.Refine(envelope_.blur);
  return Interval{-Lowest(state, kLower, true).value, cover.highest()}.Widened(envelope_.blur);
}

// Every policy is at its best where the upper bound has a peak or the lower bound an apex.
std::vector<Point> ValueBounds::Peaks(const Point& state, const Box& limits) const {
  const PyramidTree::Found cautious = Lowest(state, kLower, true);
  std::vector<Point> points;
  if (cautious.id != PyramidTree::kNone) points.push_back(WithActionOf(cautious.id, state));
  ActionCover cover(envelope_, samples_, premises().value().hi);
  cover.Start(state, limits, {});
  for (int peaks = 0; peaks < kMostPeaks;) {
    cover.Refine(envelope_.blur);
    if (peaks > 0 && cover.highest() < -cautious.value) break;
    if (const Point peak = cover.peak(); !std::ranges::contains(points, peak)) {
      points.push_back(peak);
      const Point apex = WithActionOf(Lowest(peak, kLower, false).id, peak);
      if (!std::ranges::contains(points, apex)) points.push_back(apex);
      ++peaks;
    }
    if (!cover.Next()) break;
  }
  return points;
}

double ValueBounds::NoiseWidth() const { return NoiseFloor(premises(), envelope_); }

Point ValueBounds::BestAction(const Point& state, Side side) const {
  if (side == kLower) return WithActionOf(Lowest(state, kLower, true).id, state);
  ActionCover cover(envelope_, samples_, premises().value().hi);
  cover.Start(state, premises().box(), {});
  cover.Refine(premises().Tolerance(premises().value()));
  return cover.peak();
}

// A guess at the successor: the nearest sample's step, taken from here.
std::optional<Point> ValueBounds::Predict(const Point& point) const {
  const int nearest = envelope_.tree.Lowest(point, {.flat = true}).id;
  if (nearest == PyramidTree::kNone || samples_.terminated(nearest)) return std::nullopt;
  Point next = point;
  for (int i = 0; i < premises().space().states; ++i) {
    const Axis& axis = premises().space().axes[i];
    const double moved = point[i] + samples_.to(nearest)[i] - samples_.from(nearest)[i];
    next[i] = axis.discrete() ? samples_.to(nearest)[i] : axis.range.Clamp(axis.Encode(moved));
  }
  return next;
}

// Points on walks from `starts` under the optimistic or the cautious policy, by discounted weight.
std::vector<Point> ValueBounds::Reachable(int count, const Box& starts, uint64_t seed) const {
  std::mt19937_64 random(seed);
  std::bernoulli_distribution goes_on(std::min(premises().discount(), kLongestHorizon));
  std::vector<Point> points;
  for (int walk = 0; std::ssize(points) < count; ++walk) {
    // Only the optimist tries new actions, so it walks more often.
    const Side side = walk % 4 == 3 ? kLower : kUpper;
    std::optional<Point> at = PointAt(premises().space(), starts, EvenShares(seed + walk));
    do {
      // Until some pyramid reaches this state, any action is as good as the one that was drawn.
      const bool known = Lowest(*at, kLower, true).id != PyramidTree::kNone;
      points.push_back(known ? BestAction(*at, side) : *at);
      at = Predict(points.back());
    } while (at && goes_on(random));
  }
  std::ranges::shuffle(points, random);
  points.resize(count);
  return points;
}

std::vector<Point> ValueBounds::Suggest(int count, const std::optional<Box>& starts,
                                        const Lending& lending) const {
  const HoleFinder::Terrain terrain{
      .tree = &envelope_.tree,
      .samples = &samples_,
      .width = [this](const Point& point) { return Q(point).width(); },
      .lending = lending};
  if (!starts) return holes_->Anywhere(count, terrain);
  return holes_->Among(count, terrain,
                       [&](uint64_t seed) { return Reachable(kChoices * count, *starts, seed); });
}

}  // namespace qbound
