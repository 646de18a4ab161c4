#pragma once

#include <span>

#include "server/estimate/draft.h"
#include "server/space/space.h"
#include "server/store/host.h"

namespace qbound {

// The estimator's model of the motion, fitted to a part of the log so that the rest can test it.
class TrialModel {
 public:
  // Needs a step. It is blind to the action axis `hidden` and its past values, unless that is -1.
  static absl::StatusOr<TrialModel> Fit(const Space& space, std::span<const Transition> steps,
                                        int hidden, const Cancelled& cancelled);

  Point Next(const Point& from, double periods) const;

 private:
  explicit TrialModel(Space space) : space_(std::move(space)) {}

  Point Blinded(Point point) const;

  Space space_;
  std::vector<int> hidden_;
  Point stand_in_{};  // for the hidden axes
  Draft draft_;
};

}  // namespace qbound
