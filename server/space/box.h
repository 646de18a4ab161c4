#pragma once

#include <utility>

#include "server/space/space.h"

namespace qbound {

// The consecutive axes that a function works on.
struct Axes {
  int first = 0;
  int end = 0;
};

inline Axes AllAxes(const Space& space) { return {0, space.size()}; }
inline Axes StateAxes(const Space& space) { return {0, space.states}; }
inline Axes ActionAxes(const Space& space) { return {space.states, space.size()}; }

// Where `span` is halved: on a discrete axis, between two values.
inline double Cut(const Axis& axis, Interval span) {
  return axis.discrete() ? std::floor(span.middle()) + 0.5 : span.middle();
}

// The part of `span` below the cut (half 0) or from it upwards (half 1).
inline Interval Half(const Axis& axis, Interval span, double cut, int half) {
  const double gap = axis.discrete() ? 0.5 : 0;
  return half == 0 ? Interval{span.lo, cut - gap} : Interval{cut + gap, span.hi};
}

// The axis with the largest weight × width, or -1 if all are zero.
int LongestAxis(const Box& box, const Point& weights, Axes axes);

// The point at `shares`, each in [0, 1], of the way through the box. Equal shares give each
// discrete value equal room. The box may reach across a periodic axis's seam.
Point PointAt(const Space& space, const Box& box, const Point& shares);
Point Centre(const Space& space, const Box& box);

// The box that holds `point` alone.
Box BoxAt(const Point& point);
bool Contains(const Box& box, const Point& point, Axes axes);

// `point` moved into the box on the given axes.
Point Clamped(const Box& box, Point point, Axes axes);

// The index-th point of a sequence that fills the unit cube evenly at every length.
Point EvenShares(uint64_t index);

}  // namespace qbound
