#include "server/bounds/bounds.h"

namespace qbound {

Interval Bounds::WithinRange(Interval bound) const {
  // Bounds cross only under a false declaration that replay has not yet refuted.
  const Interval within = Intersection(bound, premises().value());
  return within.empty() ? premises().value() : within;
}

Interval Bounds::Q(const Point& point) const {
  const auto inside = premises().Inside(point);
  return inside ? WithinRange(QInside(*inside)) : premises().value();
}

Interval Bounds::V(const Point& state) const {
  const auto inside = premises().Inside(state);
  return inside ? WithinRange(VInside(*inside)) : premises().value();
}

std::vector<Point> Bounds::Candidates(const Point& state, const Box& limits) const {
  const Space& space = premises().space();
  const auto inside = premises().Inside(state);
  std::vector<Point> points = inside ? Peaks(*inside, limits) : std::vector<Point>();
  // First, so that it wins where the bounds prefer nothing.
  points.insert(points.begin(), Centre(space, limits));
  for (Point& point : points) {
    point = Clamped(limits, point, ActionAxes(space));
    std::copy_n(state.begin(), space.states, point.begin());
  }
  return points;
}

}  // namespace qbound
