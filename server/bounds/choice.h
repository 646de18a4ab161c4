#pragma once

#include "server/bounds/bounds.h"

namespace qbound {

// The thesis's ways to act on bounds alone (11-1-5, 12-6-1).
enum class Rule { kLower, kUpper, kMidpoint, kWidest };

// Which actions may be taken at one state.
struct Admission {
  double best_lower = -kInfinity;  // of V*: an action whose upper bound is below it is ruled out
  double floor = -kInfinity;       // for an action's own lower bound

  bool Admits(Interval q) const { return q.hi >= best_lower && q.lo >= floor; }
};

// The point at `state` whose action, within `limits`, is best by the rule among those admitted.
// If none is admitted, the one with the highest lower bound.
Point Choose(const Bounds& bounds, const Point& state, const Box& limits, Rule rule,
             const Admission& admission);

}  // namespace qbound
