#pragma once

#include <deque>

#include "client/plants/plant.h"

namespace qbound::plants {

// What makes a real plant harder than its equations.
struct Flaws {
  double gain = 1;  // by which the actuator multiplies an action
  int delay = 0;    // steps until an action takes effect
  Vector noise;     // empty, or for each measured axis: errors are uniform within so much
};

// A plant that runs from resets, and is seen through its sensors. The plant must outlive it.
class Rig {
 public:
  Rig(const Plant& plant, Flaws flaws) : plant_(plant), flaws_(std::move(flaws)) {}

  // Returns the first measurement. The seed decides the noise and, if none is given, the start.
  Vector Reset(uint64_t seed, const Vector& start = {});
  // Its next state is the next measurement.
  Step Apply(Numbers action);

  // As it really is.
  const Vector& state() const { return state_; }

 private:
  Vector Measure();

  const Plant& plant_;
  const Flaws flaws_;
  Random random_;
  Vector state_;
  std::deque<Vector> under_way_;
};

// The action nearest to zero.
Vector RestingAction(const v1::Spec& spec);

// gains · measurement, within the range of the spec's one action.
Vector LinearAction(const v1::Spec& spec, Numbers gains, Numbers measurement);

}  // namespace qbound::plants
