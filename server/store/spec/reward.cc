#include "server/store/spec/reward.h"

#include <algorithm>

#include "server/expression/reward_names.h"
#include "server/store/inputs.h"

namespace qbound {

absl::StatusOr<std::optional<Expression>> ParseReward(const v1::Spec& spec, const Space& space) {
  if (spec.reward().empty()) {
    if (space.parameters.empty()) return std::nullopt;
    return Invalid("parameters", "are numbers in the reward; give that as an expression");
  }
  const std::vector<std::string> names = RewardNames(spec);
  for (const std::string& name : names) {
    if (name.empty() || std::ranges::count(names, name) == 1) continue;
    return Invalid("reward", "cannot tell what '" + name + "' means; rename the axis");
  }
  absl::StatusOr<Expression> reward = Expression::Parse(spec.reward(), names);
  if (!reward.ok()) return Invalid("reward", std::string(reward.status().message()));
  for (int k = 0; k < spec.parameters_size(); ++k) {
    if (reward->Uses(space.states + k)) continue;
    return Invalid(Indexed("parameters", k), "is not in the reward; use it there, or leave it out");
  }
  return *std::move(reward);
}

double RewardOf(const Expression& reward, const Space& space, const Transition& step) {
  std::array<double, kMaxAxes + kMaxStateAxes + 1> inputs{};
  double* next = inputs.data();
  for (int i = 0; i < space.states; ++i) *next++ = space.axes[i].Decode(step.from[i]);
  for (const Axis& parameter : space.parameters) *next++ = parameter.range.middle();
  for (int i = space.states; i < space.size(); ++i) *next++ = space.axes[i].Decode(step.from[i]);
  for (int i = 0; i < space.states; ++i) *next++ = space.axes[i].Decode(step.to[i]);
  *next = step.terminated ? 1 : 0;
  // The expression is that of one period, and a final reward comes once.
  return reward(inputs.data()) * (step.terminated ? 1 : step.periods);
}

}  // namespace qbound
