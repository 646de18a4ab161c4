#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/csv/resampler.h"
#include "qbound/v1/spec.pb.h"
#include "qbound/v1/transition.pb.h"
#include "server/expression/expression.h"

namespace qbound::csv {

// The columns that a reward needs besides the axes of `spec`. If `text` is the name of a column, it
// is the only one.
std::vector<std::string> RewardColumns(const std::string& text, const v1::Spec& spec,
                                       const Sheet& sheet);

// A column, or an expression of a transition and of columns.
class Reward {
 public:
  // `extras` are what RewardColumns gave.
  Reward(const std::string& text, const v1::Spec& spec, const std::vector<std::string>& extras);

  // Of a transition that was made of `step`, and lasts so many periods.
  double Of(const v1::Transition& transition, const Step& step, double periods);

 private:
  std::optional<Expression> expression_;
  std::vector<double> parameters_;
  size_t extras_;
  std::vector<double> inputs_;
};

}  // namespace qbound::csv
