#pragma once

#include <optional>

#include "qbound/v1/spec.pb.h"
#include "server/expression/expression.h"
#include "server/space/space.h"
#include "storage/status.h"

// A reward that the spec gives as an expression. Its inputs are the state, the parameters, the
// action, the next state and whether the step terminated, in the user's numbers.

namespace qbound {

// Nothing if the spec has none.
absl::StatusOr<std::optional<Expression>> ParseReward(const v1::Spec& spec, const Space& space);

// Of a step, with each parameter in the middle of its range.
double RewardOf(const Expression& reward, const Space& space, const Transition& step);

}  // namespace qbound
