#include "server/bounds/slope_survey.h"

#include <Eigen/QR>

#include "absl/strings/str_format.h"
#include "server/bounds/premises.h"
#include "server/bounds/remedy.h"

namespace qbound {
namespace {

constexpr size_t kMostFits = 400;
constexpr int kMostRemedies = 60;
constexpr double kCloseToAnEdge = 0.02;  // of the axis
// A conflict that needs a range of slopes more than doubled is put down to noise.
constexpr double kLargestSlopeChange = 1;

Interval WithMargin(Interval range, double margin) {
  return range.Widened(margin / 2 * std::max(range.width(), 1e-3 * range.magnitude()));
}

// Gives each end that was left out a place beyond the data.
void ProposeRange(int i, std::span<const Transition> steps, double margin, Axis& axis) {
  Interval seen = kNothing;
  for (const Transition& step : steps) seen = Hull(seen, {step.from[i], step.from[i]});
  seen = seen.magnitude() > 0 ? WithMargin(seen, std::max(margin, 1e-3)) : Interval{-1, 1};
  if (std::isinf(axis.range.lo)) axis.range.lo = std::min(seen.lo, axis.range.hi - seen.width());
  if (std::isinf(axis.range.hi)) axis.range.hi = std::max(seen.hi, axis.range.lo + seen.width());
}

// An end clips if steps stop exactly on it. It ends the episode if steps that pass it terminate;
// exceptions close to it are put down to the sensor.
void ProposeEdge(int i, bool upper, std::span<const Transition> steps, double margin,
                 Space& space) {
  Axis& axis = space.axes[i];
  Edge& edge = upper ? axis.above : axis.below;
  const double close = kCloseToAnEdge * axis.range.width();
  int stopped = 0;
  double overshoot = 0;   // of steps that go on
  double undershoot = 0;  // of steps that end within the box
  Interval final_reward = edge.kind == Edge::Kind::kEnds ? edge.final_reward : kNothing;
  bool ends = !final_reward.empty();
  for (const Transition& step : steps) {
    const double beyond = upper ? step.to[i] - axis.range.hi : axis.range.lo - step.to[i];
    if (!step.terminated) {
      stopped += beyond == 0 ? 1 : 0;
      overshoot = std::max(overshoot, beyond);
    } else if (beyond >= 0 ||
               (beyond > -close && Contains(space.box(), step.to, StateAxes(space)))) {
      ends |= beyond >= 0;
      undershoot = std::max(undershoot, -beyond);
      final_reward = Hull(final_reward, {step.reward, step.reward});
    }
  }
  if (ends && overshoot < close) {
    edge = {Edge::Kind::kEnds, WithMargin(final_reward, margin)};
    axis.sensor_noise = std::max(axis.sensor_noise, (1 + margin) * std::max(overshoot, undershoot));
  } else if (overshoot == 0 && stopped > 1) {
    edge.kind = Edge::Kind::kClips;
  }
}

// The transitions with the same discrete inputs as `centre` that are nearest to it.
std::vector<const Transition*> Neighbours(const Space& space, std::span<const Transition> steps,
                                          const Transition& centre, size_t count) {
  std::vector<std::pair<double, const Transition*>> ranked;
  for (const Transition& step : steps) {
    double distance = step.terminated ? kInfinity : 0;
    for (int i = 0; i < space.size(); ++i) {
      const Axis& axis = space.axes[i];
      const double apart = axis.Difference(step.from[i], centre.from[i]);
      if (apart != 0)
        distance += axis.discrete() ? kInfinity : std::pow(apart / axis.range.width(), 2);
    }
    if (std::isfinite(distance)) ranked.emplace_back(distance, &step);
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<ptrdiff_t>(count));
  std::vector<const Transition*> nearest;
  for (size_t k = 0; k < count; ++k) nearest.push_back(ranked[k].second);
  return nearest;
}

// Fits a plane to the neighbours and takes its slopes into the ranges. False if they are too few
// or too alike to fix one.
bool FitAround(const Space& space, std::span<const Transition> steps, const Transition& centre,
               PlantSlopes& slopes) {
  std::vector<int> inputs;
  for (int i = 0; i < space.size(); ++i) {
    if (!space.axes[i].discrete()) inputs.push_back(i);
  }
  const int unknowns = static_cast<int>(inputs.size()) + 1;
  const auto near =
      Neighbours(space, steps, centre, std::max<size_t>(6 * unknowns, steps.size() / 100));
  Eigen::MatrixXd x = Eigen::MatrixXd::Ones(std::ssize(near), unknowns);
  Eigen::MatrixXd y(std::ssize(near), space.states + 1);
  for (int row = 0; row < std::ssize(near); ++row) {
    for (int c = 0; c + 1 < unknowns; ++c) {
      const Axis& axis = space.axes[inputs[c]];
      x(row, c) =
          axis.Difference(near[row]->from[inputs[c]], centre.from[inputs[c]]) / axis.range.width();
    }
    for (int j = 0; j < space.states; ++j) {
      y(row, j) = space.axes[j].Difference(near[row]->to[j], centre.to[j]);
    }
    y(row, space.states) = near[row]->reward;
  }
  if (std::ssize(near) < unknowns) return false;
  Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr(x);
  if (qr.setThreshold(1e-5).rank() < unknowns) return false;
  const Eigen::MatrixXd plane = qr.solve(y);
  if (!plane.allFinite()) return false;
  for (int j = 0; j <= space.states; ++j) {
    if (j < space.states && space.axes[j].discrete()) continue;
    for (int c = 0; c + 1 < unknowns; ++c) {
      const double slope = plane(c, j) / space.axes[inputs[c]].range.width();
      Interval& range = (j == space.states ? slopes.reward : slopes.next[j])[inputs[c]];
      range = Hull(range, {slope, slope});
    }
  }
  return true;
}

std::optional<PlantSlopes> FitSlopes(const Space& space, std::span<const Transition> steps,
                                     double margin) {
  PlantSlopes slopes{.reward_range = kNothing};
  slopes.reward.fill(kNothing);
  slopes.next.fill(slopes.reward);
  bool fitted = false;
  for (size_t k = 0; k < steps.size(); ++k) {
    if (steps[k].terminated) continue;
    slopes.reward_range = Hull(slopes.reward_range, {steps[k].reward, steps[k].reward});
    if (k % (1 + steps.size() / kMostFits) == 0)
      fitted |= FitAround(space, steps, steps[k], slopes);
  }
  if (!fitted) return std::nullopt;
  // Where an edge clips, nothing moves that state.
  for (int j = 0; j < space.states; ++j) {
    if (space.axes[j].below.kind != Edge::Kind::kClips &&
        space.axes[j].above.kind != Edge::Kind::kClips)
      continue;
    for (Interval& range : slopes.next[j]) range = Hull(range, {0, 0});
  }
  const auto finish = [margin](Box& gradient) {
    for (Interval& range : gradient) range = range.empty() ? Interval{} : WithMargin(range, margin);
  };
  std::ranges::for_each(slopes.next, finish);
  finish(slopes.reward);
  slopes.reward_range = WithMargin(slopes.reward_range, margin);
  return slopes;
}

// A fit smooths the extremes away, so loosen the proposal until no transition conflicts with it.
void ExplainAll(std::span<const Transition> steps, double margin, Proposal& proposal) {
  for (int round = 0;; ++round) {
    const std::optional<Conflict> conflict = FindConflict(proposal.declaration, steps);
    if (!conflict) return;
    std::optional<Remedy> remedy = RemedyBySlopes(proposal.declaration, *conflict, 1 + margin);
    if (!remedy || remedy->change > kLargestSlopeChange) {
      if (auto noise = RemedyByNoise(proposal.declaration, *conflict, 1 + margin)) remedy = noise;
    }
    if (!remedy || round == kMostRemedies) {
      proposal.caveats.push_back("As it stands the proposal would be refuted: " + conflict->reason);
      return;
    }
    proposal.declaration = std::move(remedy->declaration);
  }
}

}  // namespace

std::optional<Proposal> SurveySlopes(const Declaration& declared,
                                     std::span<const Transition> transitions, double margin) {
  std::vector<Transition> steps;
  std::ranges::copy_if(transitions, std::back_inserter(steps), &Transition::BearsOnBounds);
  if (steps.empty()) return std::nullopt;
  Proposal proposal{.declaration = declared};
  Space& space = proposal.declaration.space;
  for (int i = 0; i < space.states; ++i) {
    Axis& axis = space.axes[i];
    if (axis.kind != Axis::Kind::kContinuous) continue;
    ProposeRange(i, steps, margin, axis);
    for (const bool upper : {false, true}) ProposeEdge(i, upper, steps, margin, space);
  }
  const std::optional<PlantSlopes> slopes = FitSlopes(space, steps, margin);
  if (!slopes) return std::nullopt;
  proposal.declaration.slopes = *slopes;
  proposal.caveats = {
      absl::StrFormat(
          "Data give only a lower limit. These %d transitions show that the plant is at "
          "least this steep and this noisy; where they did not go it may be steeper, "
          "and the certificate would then be false without being refuted.",
          steps.size()),
      "Check each range, edge and noise against what you know of the plant. Nothing is adopted "
      "until you update the store."};
  if (declared.discount == 1 && std::isinf(declared.value.width())) {
    proposal.caveats.emplace_back("At discount 1, add plant_slopes.value: data cannot show it.");
  } else {
    ExplainAll(steps, margin, proposal);
  }
  return proposal;
}

}  // namespace qbound
