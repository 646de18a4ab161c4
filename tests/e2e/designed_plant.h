#pragma once

#include "tests/e2e/session.h"

namespace qbound::testing {

// A random plant built backwards from its Q*, which is thus known exactly: with any dynamics, the
// reward Q(s, a) - γ max_a' Q(s', a') makes Q optimal. The dynamics jump, leave the box and end
// episodes. Each axis is of a random kind, and the declared slopes are reached.
class DesignedPlant {
 public:
  DesignedPlant(int seed, int states, int actions);

  const v1::Spec& spec() const { return spec_; }
  v1::Transition Simulate(const v1::Point& point) const;
  Interval Truth(const v1::Point& point) const;

 private:
  struct Term {
    double height;
    double phase;
  };

  // A triangle wave of slope ±1 over the axis, with its top at `phase`.
  double Wave(const v1::Axis& axis, double x, double phase) const;
  double Value(const v1::Point& point) const;

  v1::Spec spec_;
  std::vector<Term> terms_;  // by axis
};

}  // namespace qbound::testing
