#pragma once

#include "server/bounds/premises.h"

// What one transition says of Q* under value slopes, whichever approximator holds the result.

namespace qbound {

// The slopes, and what they make of noise and rounding.
struct Margins {
  explicit Margins(const Premises& premises);

  Point slopes;         // L_i
  double rounding = 0;  // of one search, or one plane
  double blur = 0;      // Σ_i L_i σ_i, and the rounding
  double scatter = 0;   // Σ_i L_i (σ_i + 2δ_i) over the state axes
};

// How Q* at a transition's input follows from V* at its successor.
struct Payoff {
  Interval reward;             // widened by the noise and the rounding
  Interval ending = kNothing;  // what chance may give in its place
  bool follows = false;        // the successor is in the box; else `reward` is all of Q*
};

Payoff PayoffOf(const Premises& premises, const Margins& margins, const Transition& step);

inline Point Successor(const Premises& premises, const Transition& step) {
  return Clamped(premises.box(), step.to, StateAxes(premises.space()));
}

// r + γ next, where next = [max_a lower(s', a), max_a upper(s', a)] (thesis 11-1-8).
inline Interval BackUp(const Premises& premises, const Margins& margins, const Payoff& payoff,
                       Interval next) {
  if (!payoff.follows) return Hull(payoff.reward, payoff.ending);
  next = Intersection(next.Widened(margins.scatter), premises.value());
  const double discount = premises.discount();
  return Hull(payoff.reward + Interval{discount * next.lo, discount * next.hi}, payoff.ending);
}

// The width that the noise alone leaves.
double NoiseFloor(const Premises& premises, const Margins& margins);

// The two ways in which a backup refutes the declaration.
Conflict EmptyBound(const Transition& step, Interval bound);
Conflict CrossedBounds(const Transition& step, uint64_t other_position);

}  // namespace qbound
