#pragma once

#include <array>
#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/working_set.h"

namespace qbound {

using Unit = std::array<double, kQbMaxAxes>;  // a point in unit coordinates

// A transition in unit coordinates, rescaled to last one period.
struct Sample {
  std::array<double, kQbMaxInputs> inputs{};  // state, action, next state
  std::array<double, kQbMaxStates> change{};  // of the state
  double reward = 0;
  double weight = 1;
  double periods = 1;  // that it really lasted
  int age = 0;         // as in Witness
  bool terminated = false;
  bool first = false;
  bool crowded = false;  // enough newer ones lie near it
  bool clipped = false;  // the next state lies on an edge that clips
};

// The axis that takes `range` to [-1, 1].
QbAxis UnitAxis(const Axis& axis, Interval range);

// Starts a draft with what the data say of scale: the part of each axis worth planning on, the
// edges that clip, and the size of rewards.
Draft ChooseFrame(const Space& space, std::span<const Witness> witnesses);

// The same state in the unit coordinates of another model.
Unit Reframe(const QbModel& from, const double* state, const QbModel& to);

Sample ToSample(const QbPolicy& frame, const Witness& witness);

// A plant that is held at a set-point varies there by noise alone, which its controller answers. In
// a crowd of such samples a fit would take that for the plant's law.
void MarkCrowds(const Draft& draft, std::span<Sample> samples);

// Leaves out those that start far outside the frame, unless all do.
std::vector<Sample> ToSamples(const QbPolicy& frame, std::span<const Witness> witnesses);

}  // namespace qbound
