#pragma once

#include <optional>

#include "server/bounds/premises.h"
#include "server/bounds/samples.h"

namespace qbound {

// All that one step can do from a box of states and actions.
struct Outcome {
  Box successors;
  Interval reward;  // if the step does not end the episode
};

// The mean value form (thesis 6-5-2): what one sample says of the inputs around it.
class Encloser {
 public:
  // `premises` must have plant slopes and outlive this.
  explicit Encloser(const Premises& premises);

  // `inputs` must lie in the box and have the sample's discrete values.
  Outcome Enclose(const Samples& samples, int sample, const Box& inputs) const;

  // Whether a step contradicts the sample, which must have the same discrete inputs.
  std::optional<Conflict> Check(const Samples& samples, int sample, const Transition& step) const;

  // How much a unit of each axis is likely to widen a bound. It only guides refinement.
  const Point& sensitivity() const { return sensitivity_; }

 private:
  Outcome FromOffsets(const Samples& samples, int sample, const Box& offsets) const;
  Point Sensitivity() const;

  const Premises& premises_;
  const PlantSlopes& slopes_;
  std::vector<int> smooth_;  // the axes that are not discrete
  Point pad_{};              // of each next state: noise and rounding
  double reward_scale_ = 0;
  Point sensitivity_;
};

}  // namespace qbound
