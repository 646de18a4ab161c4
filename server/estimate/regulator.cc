#include "server/estimate/regulator.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "server/estimate/incentive.h"
#include "server/estimate/mesh.h"
#include "server/estimate/rehearsal.h"
#include "server/estimate/set_point.h"

namespace qbound {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Minimises the sum of discount^t [d; u]' cost [d; u] subject to d' = d + jacobian [d; u].
std::optional<QbRegulator> SolveLqr(const MatrixXd& jacobian, const MatrixXd& cost, double discount,
                                    const Unit& centre) {
  const auto n = jacobian.rows();
  const auto m = jacobian.cols() - n;
  const MatrixXd identity = MatrixXd::Identity(n, n);
  const MatrixXd a = std::sqrt(discount) * (identity + jacobian.leftCols(n));
  const MatrixXd b = std::sqrt(discount) * jacobian.rightCols(m);
  const MatrixXd r = cost.bottomRightCorner(m, m);
  const MatrixXd cross = cost.bottomLeftCorner(m, n);
  // Riccati's equation by doubling: after k rounds p is the cost of 2^k periods.
  const MatrixXd offset = r.ldlt().solve(cross);
  MatrixXd power = a - b * offset;
  MatrixXd g = b * r.ldlt().solve(b.transpose());
  MatrixXd p = cost.topLeftCorner(n, n) - cross.transpose() * offset;
  for (int k = 0; k < 14 && power.norm() > 1e-6; ++k) {
    const MatrixXd w = (identity + g * p).inverse();
    g += power * w * g * power.transpose();
    p += power.transpose() * p * w * power;
    power = power * w * power;
  }
  const MatrixXd gain = -(r + b.transpose() * p * b).ldlt().solve(b.transpose() * p * a + cross);
  p /= p.trace();
  if (!gain.allFinite() || !p.allFinite()) return std::nullopt;
  QbRegulator regulator{.radius = DBL_MAX};
  std::ranges::copy(centre, regulator.centre);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) regulator.gain[i][j] = gain(i, j);
    for (int i = 0; i < n; ++i) regulator.shape[i][j] = p(i, j);
  }
  return regulator;
}

// Not if a state is discrete, the data are too few for a linear model, or no state is any better
// than another.
bool MayHaveSetPoint(std::span<const Sample> samples, const Draft& draft) {
  return !Aimless(draft.view().model) && draft.actions() > 0 &&
         std::ssize(samples) > 3 * draft.size() &&
         std::ranges::none_of(std::span(draft.axes).first(draft.states), &QbAxis::step);
}

// Where episodes start on average, the best reward seen, and the best value planned.
std::vector<Unit> GuessSetPoints(std::span<const Sample> samples, const Draft& draft) {
  std::vector<Unit> guesses(3);
  const auto firsts = std::ranges::count_if(samples, &Sample::first);
  const auto running = [](const Sample& s) { return s.terminated ? -kInfinity : s.reward; };
  const Sample& richest = *std::ranges::max_element(samples, {}, running);
  const auto peak = std::ranges::max_element(draft.values) - draft.values.begin();
  for (int i = 0; i < draft.states - draft.parameters; ++i) {
    for (const Sample& s : samples) guesses[0][i] += s.first ? s.inputs[i] / firsts : 0;
    guesses[1][i] = richest.inputs[i];
    guesses[2][i] = *KnotOf(draft.view().mesh, peak, i);
  }
  return guesses;
}

// Follows the set-point from the middle of each parameter's range to its ends.
Task FollowParameters(Unit centre, Draft& draft) {
  const QbModel model = draft.view().model;
  for (int k = 0; k < draft.parameters; ++k) {
    for (const int direction : {-1, 1}) {
      Unit last = centre;
      for (int n = kQbShifts / 2 + direction; 0 <= n && n < kQbShifts; n += direction) {
        Unit point = last;
        point[draft.states - draft.parameters + k] = 2.0 * n / (kQbShifts - 1) - 1;
        point = FindSetPoint(model, {&point, 1}).value_or(point);
        QbShift& shift = draft.shifts[k * kQbShifts + n];
        shift = draft.shifts[k * kQbShifts + n - direction];
        for (int i = 0; i < draft.size(); ++i) {
          shift.by[i] += draft.axes[i].periodic ? QbWrap(point[i] - last[i]) : point[i] - last[i];
        }
        last = point;
      }
      co_yield {};
    }
  }
}

// The reward's own curvature is the right cost if the reward is quadratic and nothing saturates or
// ends. For the other cases each axis's weight is then searched for.
Task TuneGains(const Rehearsal& rehearsal, std::span<const Take> takes, Unit centre, Draft& draft) {
  const QbPolicy policy = draft.view();
  MatrixXd jacobian = Linearise(policy.model, centre);
  MatrixXd curvature = CostCurvature(policy.model, centre, 0.1);
  // The centre follows the parameters, so they are never off it.
  for (int i = draft.states - draft.parameters; i < draft.states; ++i) {
    jacobian(i, i) = -1;
    curvature.row(i).setZero();
    curvature.col(i).setZero();
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> modes(curvature);
  MatrixXd cost = modes.eigenvectors() * modes.eigenvalues().cwiseMax(0).asDiagonal() *
                  modes.eigenvectors().transpose();
  const double largest = cost.diagonal().head(draft.states).maxCoeff();
  cost.diagonal().array() += largest > 1e-9 ? 1e-5 * largest : 1;

  const double margin = 5e-5 * draft.settings.outside_cost;
  QbRegulator best{};
  double best_return = -kInfinity;
  double discount = 1;
  const auto improves = [&](const MatrixXd& trial_cost, double trial_discount) {
    const auto trial = SolveLqr(jacobian, trial_cost, trial_discount, centre);
    if (!trial) return false;
    draft.settings.regulator = *trial;
    const double mean_return = rehearsal.Play(policy, takes);
    if (mean_return <= best_return + margin) return false;
    std::tie(best, best_return, discount) = std::tuple(*trial, mean_return, trial_discount);
    cost = trial_cost;
    return true;
  };
  improves(cost, 1);
  improves(cost, draft.settings.discount);
  for (const double factor : {9.0, 3.0}) {
    for (int i = draft.size() - 1; i >= 0; --i) {
      if (draft.IsParameter(i)) continue;
      VectorXd scales = VectorXd::Ones(draft.size());
      for (const double change : {factor, 1 / factor}) {
        scales[i] = std::sqrt(change);
        int steps = 0;
        while (steps < 2 && improves(scales.asDiagonal() * cost * scales.asDiagonal(), discount)) {
          ++steps;
        }
        if (steps > 0) break;
      }
      co_yield {};
    }
  }
  draft.settings.regulator = best;
}

// Follows the mesh's policy from each start, and lets the regulator take over at each radius.
Task ChooseRadius(const Rehearsal& rehearsal, std::span<const Take> takes, Draft& draft) {
  const QbPolicy policy = draft.view();
  double& radius = draft.settings.regulator.radius;
  std::vector<double> radii{0};
  while (radii.size() < 10) radii.push_back(std::pow(3.0, radii.size() - 8.0));
  std::vector<double> returns(radii.size());
  for (int take = 0; take < std::ssize(takes); ++take) {
    std::vector<Rehearsal::Moment> trace;
    radius = 0;
    double value = rehearsal.Play(policy, Rehearsal::Start(takes[take].start), take, &trace);
    radius = DBL_MAX;
    auto handover = trace.end();
    for (size_t k = 0; k < radii.size(); ++k) {
      const auto entry = std::find_if(trace.begin(), handover, [&](const Rehearsal::Moment& m) {
        return k > 0 && QbRegulatorDistance(&policy, m.path.at) < radii[k];
      });
      if (entry != handover) value = rehearsal.Play(policy, *(handover = entry), take);
      returns[k] += takes[take].weight * value;
    }
    co_yield {};
  }
  // The regulator is the smoother of the two, so it wins a near tie.
  const double bar = std::ranges::max(returns) - 1e-3 * draft.settings.outside_cost;
  size_t chosen = radii.size() - 1;
  while (chosen > 0 && !(returns[chosen] >= bar)) --chosen;
  radius = chosen + 1 == radii.size() ? DBL_MAX : radii[chosen];
}

}  // namespace

Task AddRegulator(std::span<const Sample> samples, int take_count, Draft& draft) {
  if (!MayHaveSetPoint(samples, draft)) co_return;
  const std::optional<Unit> centre =
      FindSetPoint(draft.view().model, GuessSetPoints(samples, draft));
  if (!centre) co_return;
  // Staying put is no aim if the plan knows of something far better.
  const QbPolicy policy = draft.view();
  QbPath rest = Rehearsal::Start(*centre).path;
  const double planned = QbPathValue(&policy, &rest);
  QbStep(&policy.model, 1, &rest);
  const double staying = rest.reward / std::max(1 - draft.settings.discount, 1e-6);
  if (staying < planned - 0.25 * draft.settings.outside_cost) co_return;
  std::ranges::copy(*centre, draft.settings.regulator.centre);
  co_yield elements_of(FollowParameters(*centre, draft));
  co_yield {};

  const Rehearsal rehearsal(policy);
  const std::vector<Take> takes = ChooseTakes(samples, policy, take_count);
  co_yield elements_of(TuneGains(rehearsal, takes, *centre, draft));
  if (draft.settings.regulator.radius == 0) co_return;
  co_yield elements_of(ChooseRadius(rehearsal, takes, draft));
}

void RefitRegulator(Draft& draft) {
  constexpr int kTakes = 200;
  if (draft.settings.regulator.radius == 0) return;
  // The data are gone, but the coverage says where they were.
  const QbPolicy policy = draft.view();
  const double total = std::accumulate(draft.coverage.begin(), draft.coverage.end(), 0.0);
  std::vector<Sample> samples;
  double passed = 0;
  for (int vertex = 0; vertex < std::ssize(draft.coverage); ++vertex) {
    for (passed += draft.coverage[vertex]; (samples.size() + 0.5) * total < kTakes * passed;) {
      std::ranges::copy(VertexAt(policy.mesh, vertex), samples.emplace_back().inputs.begin());
      samples.back().first = true;
    }
  }
  if (samples.empty()) return;
  const double before = draft.settings.regulator.radius;
  const Rehearsal rehearsal(policy);
  const std::vector<Take> takes = ChooseTakes(samples, policy, kTakes);
  for (Job job(ChooseRadius(rehearsal, takes, draft)); job.Resume();) continue;
  draft.settings.regulator.radius = std::max(draft.settings.regulator.radius, before);
}

}  // namespace qbound
