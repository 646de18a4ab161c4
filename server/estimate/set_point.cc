#include "server/estimate/set_point.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>

namespace qbound {
namespace {

QbPath StepFrom(const QbModel& model, const Unit& point) {
  QbPath path{.weight = 1};
  std::ranges::copy(point, path.at);
  QbStep(&model, 1, &path);
  return path;
}

Eigen::VectorXd Drift(const QbModel& model, const Unit& point) {
  const QbPath path = StepFrom(model, point);
  Eigen::VectorXd drift(model.states);
  for (int i = 0; i < model.states; ++i) {
    drift[i] = model.axes[i].periodic ? QbWrap(path.at[i] - point[i]) : path.at[i] - point[i];
  }
  return drift;
}

Unit Moved(const QbModel& model, Unit point, const Eigen::VectorXd& by) {
  for (int i = 0; i < by.size(); ++i) {
    const double z = QbClamp(point[i] + by[i], -3, 3);
    point[i] = model.axes[i].periodic ? QbWrap(z) : QbClamp(z, -1, 1);
  }
  return point;
}

// The least move that cancels a drift, to first order.
Eigen::MatrixXd Corrector(const Eigen::MatrixXd& jacobian) {
  Eigen::MatrixXd gram = jacobian * jacobian.transpose();
  gram.diagonal().array() += 1e-10;
  return -gram.ldlt().solve(jacobian).transpose();
}

// The reward of staying at a point, less a trifle for its distance from home.
double Worth(const QbModel& model, const Unit& point, const Unit& home) {
  const QbPath path = StepFrom(model, point);
  if (path.weight < 0.5 || Drift(model, point).norm() > 1e-4) return -kInfinity;
  double distance = 0;
  for (int i = 0; i < model.states; ++i) distance += std::pow(point[i] - home[i], 2);
  return path.reward - 1e-8 * distance;
}

// Newton's method onto the equilibria, then a pattern search along them.
Unit ClimbEquilibria(const QbModel& model, Unit point, const Unit& home) {
  for (int k = 0; k < 12; ++k) {
    const Eigen::VectorXd move = Corrector(Linearise(model, point)) * Drift(model, point);
    point = Moved(model, point, move * std::min(1.0, 0.3 / (move.norm() + 1e-12)));
  }
  const int axes = model.states + model.actions;
  double worth = Worth(model, point, home);
  double step = 0.25;
  for (int round = 0; round < 40 && step > 1e-4; ++round) {
    const Eigen::MatrixXd jacobian = Linearise(model, point);
    const Eigen::MatrixXd corrector = Corrector(jacobian);
    const Eigen::MatrixXd along = Eigen::MatrixXd::Identity(axes, axes) + corrector * jacobian;
    const double before = worth;
    for (int k = 0; k < 2 * axes; ++k) {
      const bool given = model.states - model.parameters <= k / 2 && k / 2 < model.states;
      if (given || along.col(k / 2).norm() < 0.2) continue;
      Unit trial = Moved(model, point, along.col(k / 2) * (k % 2 == 0 ? step : -step));
      for (int n = 0; n < 3; ++n) trial = Moved(model, trial, corrector * Drift(model, trial));
      if (const double w = Worth(model, trial, home); w > worth)
        std::tie(point, worth) = std::pair(trial, w);
    }
    if (worth == before) step /= 3;
  }
  return point;
}

}  // namespace

Eigen::MatrixXd Linearise(const QbModel& model, const Unit& point) {
  constexpr double kNearby = 0.02;
  Eigen::MatrixXd jacobian(model.states, model.states + model.actions);
  for (int i = 0; i < jacobian.cols(); ++i) {
    Unit above = point;
    Unit below = point;
    above[i] += kNearby;
    below[i] -= kNearby;
    jacobian.col(i) = (Drift(model, above) - Drift(model, below)) / (2 * kNearby);
  }
  return jacobian;
}

Eigen::MatrixXd CostCurvature(const QbModel& model, const Unit& point, double reach) {
  const int axes = model.states + model.actions;
  const auto reward = [&](int i, double di, int j, double dj) {
    Unit moved = point;
    moved[i] += di;
    moved[j] += dj;
    for (int k = 0; k < axes; ++k) moved[k] = model.axes[k].periodic ? QbWrap(moved[k]) : moved[k];
    return StepFrom(model, moved).reward;
  };
  const double h = reach / 2;
  Eigen::MatrixXd curvature(axes, axes);
  for (int i = 0; i < axes; ++i) {
    for (int j = 0; j <= i; ++j) {
      curvature(i, j) = curvature(j, i) =
          (reward(i, h, j, -h) + reward(i, -h, j, h) - reward(i, h, j, h) - reward(i, -h, j, -h)) /
          (8 * h * h);
    }
  }
  return curvature;
}

std::optional<Unit> FindSetPoint(const QbModel& model, std::span<const Unit> guesses) {
  std::optional<Unit> best;
  double best_worth = -kInfinity;
  for (const Unit& guess : guesses) {
    const Unit point = ClimbEquilibria(model, guess, guesses[0]);
    const double worth = Worth(model, point, guesses[0]);
    if (worth > best_worth) std::tie(best, best_worth) = std::pair(point, worth);
  }
  return best;
}

}  // namespace qbound
