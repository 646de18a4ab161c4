#include "server/bounds/plant_slopes/plant_bounds.h"

namespace qbound {
namespace {

constexpr int kSlopeProbes = 256;
constexpr double kSlopeStep = 0.02;  // of an axis

}  // namespace

// The true inputs behind a reported point.
Box PlantBounds::Around(const Point& point) const {
  Box box = BoxAt(point);
  for (int i = 0; i < premises().space().size(); ++i) {
    box[i] = box[i].Widened(premises().blur()[i]);
    if (!premises().space().axes[i].periodic()) box[i] = Intersection(box[i], premises().box()[i]);
  }
  return box;
}

Interval PlantBounds::Back(int anchor, const Box& inputs) const {
  if (anchor == CellMap::kNone) return premises().value();
  const Outcome outcome = encloser_.Enclose(samples_, anchor, inputs);
  return {-map_.Back(outcome, kLower).bound, map_.Back(outcome, kUpper).bound};
}

Point PlantBounds::WithAnchorsAction(Point state, int anchor) const {
  const Space& space = premises().space();
  std::copy_n(samples_.from(anchor) + space.states, space.actions(), state.begin() + space.states);
  return state;
}

Interval PlantBounds::QInside(const Point& point) const {
  const Space& space = premises().space();
  const int cell = map_.cells.LeafOf(point);
  const int own = map_.OptionAt(cell, point);
  const Box inputs = Around(point);
  Interval bound = Back(map_.options[own].anchor, inputs);
  bound.hi = std::min(bound.hi, map_.Highest(inputs, kUpper).bound);
  // An inherited anchor may have its action in another option, and bound just that action best.
  for (int o = map_.cells[cell].data.first_option; o != CellMap::kNone; o = map_.options[o].next) {
    const int anchor = map_.options[o].anchor;
    if (anchor != CellMap::kNone && anchor != map_.options[own].anchor &&
        std::equal(point.begin() + space.states, point.begin() + space.size(),
                   samples_.from(anchor) + space.states)) {
      bound = Intersection(bound, Back(anchor, inputs));
    }
  }
  return bound;
}

Interval PlantBounds::VInside(const Point& state) const {
  const Box states = Around(state);
  const Interval known{-map_.Highest(states, kLower).bound, map_.Highest(states, kUpper).bound};
  Interval ahead{known.lo, -kInfinity};
  const int cell = map_.cells.LeafOf(state);
  for (int o = map_.cells[cell].data.first_option; o != CellMap::kNone; o = map_.options[o].next) {
    const int anchor = map_.options[o].anchor;
    if (anchor == CellMap::kNone) {
      ahead.hi = kInfinity;
      continue;
    }
    const auto height = [&](const Box& inputs, Side side) {
      return map_.Back(encloser_.Enclose(samples_, anchor, inputs), side).bound;
    };
    const double upper = height(map_.Inputs(states, map_.options[o]), kUpper);
    ahead.hi = std::max(ahead.hi, upper);
    if (upper > ahead.lo) {
      ahead.lo = std::max(ahead.lo, -height(Around(WithAnchorsAction(state, anchor)), kLower));
    }
  }
  return Intersection(known, ahead);
}

// Within an option, the bounds are tightest at its anchor's action and loosest at its corners.
std::vector<Point> PlantBounds::Peaks(const Point& state, const Box& /*limits*/) const {
  const Space& space = premises().space();
  std::vector<Point> points;
  const int cell = map_.cells.LeafOf(state);
  for (int o = map_.cells[cell].data.first_option; o != CellMap::kNone; o = map_.options[o].next) {
    const CellMap::Option& option = map_.options[o];
    const Box inputs = map_.Inputs(BoxAt(state), option);
    if (option.anchor != CellMap::kNone) points.push_back(WithAnchorsAction(state, option.anchor));
    for (int corner = 0; corner < 1 << space.actions(); ++corner) {
      Point shares{};
      for (int a = 0; a < space.actions(); ++a) {
        shares[space.states + a] = (corner >> a & 1) != 0 ? 1 - 0x1p-30 : 0;
      }
      const Point point = PointAt(space, inputs, shares);
      if (points.empty() || points.back() != point) points.push_back(point);
    }
  }
  return points;
}

// A backup cannot lose less than the noise in its reward, plus the noise in its successors times
// the slope of V*. The bounds' midpoint stands in for V*.
double PlantBounds::NoiseWidth() const {
  const Space& space = premises().space();
  const auto& slopes = std::get<PlantSlopes>(premises().declared().slopes);
  double loss = premises().RewardScatter(0);
  for (int j = 0; j < space.size(); ++j) {
    if (space.axes[j].discrete()) continue;
    loss += slopes.reward[j].magnitude() * premises().blur()[j];
    if (j >= space.states) continue;
    double scatter = premises().scatter()[j];
    for (int i = 0; i < space.size(); ++i) {
      scatter += slopes.next[j][i].magnitude() * premises().blur()[i];
    }
    double rise = 0;
    for (int probe = 0; probe < kSlopeProbes; ++probe) {
      Point shares = EvenShares(probe);
      const auto middle = [&] {
        return map_.cells[map_.cells.LeafOf(PointAt(space, premises().box(), shares))]
            .data.value.middle();
      };
      const double here = middle();
      shares[j] += shares[j] < 0.5 ? kSlopeStep : -kSlopeStep;
      rise += std::abs(middle() - here) / kSlopeProbes;
    }
    loss += premises().discount() * scatter * rise / (kSlopeStep * space.axes[j].range.width());
  }
  return std::min(premises().value().width(), 2 * loss / (1 - premises().discount()));
}

}  // namespace qbound
