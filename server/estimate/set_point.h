#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>

#include "server/estimate/frame.h"
#include "server/frozen/model.h"

namespace qbound {

// The derivatives of the change of state by the state and the action.
Eigen::MatrixXd Linearise(const QbModel& model, const Unit& point);

// Minus half the second derivatives of the reward, taken across `reach` so that a kink has some.
Eigen::MatrixXd CostCurvature(const QbModel& model, const Unit& point, double reach);

// The state and action that the model can hold for the highest reward, as far as a search from each
// guess finds. Of equally good ones it is the nearest to the first guess. The parameters stay.
std::optional<Unit> FindSetPoint(const QbModel& model, std::span<const Unit> guesses);

}  // namespace qbound
