#include "server/store/diagnosis/held_out.h"

#include <algorithm>
#include <cmath>

#include "server/store/diagnosis/trial_model.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

constexpr size_t kFolds = 4;
constexpr size_t kTriedAStretch = 160;
constexpr size_t kFewestTried = 24;
constexpr size_t kTraceSteps = 100;
constexpr double kClearGain = 0.95;  // the error with the action, over that without

using Folds = std::array<std::vector<Transition>, kFolds>;

// Every fourth stretch goes to one fold, thinned evenly. The state after an ending means nothing.
Folds DealOut(std::span<const Stretch> stretches) {
  Folds folds;
  for (size_t k = 0; k < stretches.size(); ++k) {
    const size_t count = std::min(stretches[k].size(), kTriedAStretch);
    for (size_t n = 0; n < count; ++n) {
      const Transition& step = stretches[k][n * stretches[k].size() / count];
      if (!step.terminated) folds[k % kFolds].push_back(step);
    }
  }
  return folds;
}

// For each fold, a model of the others.
absl::StatusOr<std::vector<TrialModel>> FitWithoutEach(const Space& space, const Folds& folds,
                                                       int hidden, const Cancelled& cancelled) {
  std::vector<TrialModel> models;
  for (const auto& held_out : folds) {
    std::vector<Transition> rest;
    for (const auto& fold : folds) {
      if (&fold != &held_out) rest.insert(rest.end(), fold.begin(), fold.end());
    }
    std::ranges::sort(rest, {}, &Transition::position);
    QB_ASSIGN_OR_RETURN(TrialModel model, TrialModel::Fit(space, rest, hidden, cancelled));
    models.push_back(std::move(model));
  }
  return models;
}

// On one axis, for each held-out step. Without models, those of expecting no change.
std::vector<double> Misses(const Space& space, const Folds& folds,
                           std::span<const TrialModel> models, int i) {
  const Axis& axis = space.axes[i];
  std::vector<double> misses;
  for (size_t f = 0; f < kFolds; ++f) {
    for (const Transition& step : folds[f]) {
      const Point next = models.empty() ? step.from : models[f].Next(step.from, step.periods);
      misses.push_back(axis.Difference(axis.Decode(next[i]), axis.Decode(step.to[i])));
    }
  }
  return misses;
}

double RootMeanSquare(std::span<const double> numbers) {
  double length = 0;
  for (const double number : numbers) length = std::hypot(length, number);
  return length / std::sqrt(numbers.size());
}

// Whether the misses fall by more than two standard errors, in size or in square. A few wild ones
// hide a fall in the squares, and a coarse sensor hides one in the sizes.
bool FallBeyondChance(std::span<const double> before, std::span<const double> after) {
  return std::ranges::any_of(std::array{1, 2}, [&](int power) {
    std::vector<double> gains(before.size());
    double sum = 0;
    for (size_t n = 0; n < gains.size(); ++n) {
      sum += gains[n] = std::pow(std::abs(before[n]), power) - std::pow(std::abs(after[n]), power);
    }
    for (double& gain : gains) gain -= sum / gains.size();
    return sum > 2 * RootMeanSquare(gains) * std::sqrt(gains.size());
  });
}

v1::ActionEffect EffectOfHiding(const Space& space, const Folds& folds,
                                std::span<const TrialModel> seeing,
                                std::span<const TrialModel> blind,
                                const v1::DiagnoseResponse& reply) {
  v1::ActionEffect best;
  double least = kInfinity;
  for (const v1::AxisFit& fit : reply.fits()) {
    const int i = static_cast<int>(fit.axis());
    const std::vector<double> misses = Misses(space, folds, blind, i);
    const double without = RootMeanSquare(misses);
    // Two fits that are both exact differ by their rounding alone.
    const double ratio = without > 1e-3 * fit.no_change_error() ? fit.error() / without : 1;
    const bool shown =
        ratio <= kClearGain && FallBeyondChance(misses, Misses(space, folds, seeing, i));
    if (shown == best.shown() ? ratio >= least : !shown) continue;
    least = ratio;
    best.set_shown(shown);
    best.set_state_axis(i);
    best.set_error(fit.error());
    best.set_error_without(without);
  }
  return best;
}

// The longest run of steps in which each starts where the last ended.
std::span<const Transition> LongestChain(const Space& space, std::span<const Transition> steps) {
  std::span<const Transition> longest;
  for (size_t first = 0, n = 0; n < steps.size() && longest.size() < kTraceSteps; ++n) {
    const auto from = steps[n].from.begin();
    if (n > 0 && !std::equal(from, from + space.states, steps[n - 1].to.begin())) first = n;
    if (steps[n].terminated) first = n + 1;
    if (n + 1 - first > longest.size()) longest = steps.subspan(first, n + 1 - first);
  }
  return longest;
}

v1::Trace TraceOf(const Syllabus& syllabus, const TrialModel& model,
                  std::span<const Transition> chain) {
  const Space& space = syllabus.space();
  v1::Trace trace;
  trace.set_first_position(chain.front().position);
  double time = 0;
  Point simulated = chain.front().from;
  const auto add = [&](const Point& measured, const Point& predicted) {
    v1::Trace::Sample* sample = trace.add_samples();
    sample->set_time(time);
    Decode(measured, space, StateAxes(space), *sample->mutable_measured());
    Decode(predicted, space, StateAxes(space), *sample->mutable_predicted());
    Decode(simulated, space, StateAxes(space), *sample->mutable_simulated());
    return sample;
  };
  add(simulated, simulated);
  for (const Transition& step : chain) {
    std::copy(step.from.begin() + space.states, step.from.end(), simulated.begin() + space.states);
    simulated = model.Next(simulated, step.periods);
    time += step.periods * (syllabus.spec.has_period() ? syllabus.spec.period() : 1);
    v1::Trace::Sample* sample = add(step.to, model.Next(step.from, step.periods));
    Decode(step.from, space, ActionAxes(space), *sample->mutable_action());
  }
  return trace;
}

void AddTraces(const Syllabus& syllabus, std::span<const Stretch> stretches,
               std::span<const TrialModel> models, v1::DiagnoseResponse& reply) {
  for (size_t t = 0; t < kFolds; ++t) {
    const size_t k = t * stretches.size() / kFolds;
    const std::span<const Transition> chain = LongestChain(syllabus.space(), stretches[k]);
    if (chain.size() > 1) *reply.add_traces() = TraceOf(syllabus, models[k % kFolds], chain);
  }
}

}  // namespace

absl::Status TryOnHeldOut(const Syllabus& syllabus, std::span<const Stretch> stretches,
                          const Cancelled& cancelled, v1::DiagnoseResponse& reply) {
  const Space& space = syllabus.space();
  const Folds folds = DealOut(stretches);
  size_t tried = 0;
  for (const auto& fold : folds) tried += fold.size();
  const auto is_all = [&](const auto& fold) { return fold.size() == tried; };
  if (tried < kFewestTried || std::ranges::any_of(folds, is_all)) return absl::OkStatus();

  reply.set_held_out(tried);
  QB_ASSIGN_OR_RETURN(const auto models, FitWithoutEach(space, folds, -1, cancelled));
  for (int i = 0; i < space.states; ++i) {
    if (space.axes[i].previous >= 0) continue;
    v1::AxisFit& fit = *reply.add_fits();
    fit.set_axis(i);
    fit.set_error(RootMeanSquare(Misses(space, folds, models, i)));
    fit.set_no_change_error(RootMeanSquare(Misses(space, folds, {}, i)));
  }
  for (int a = space.states; a < space.size(); ++a) {
    QB_ASSIGN_OR_RETURN(const auto blind, FitWithoutEach(space, folds, a, cancelled));
    *reply.add_effects() = EffectOfHiding(space, folds, models, blind, reply);
  }
  AddTraces(syllabus, stretches, models, reply);
  return absl::OkStatus();
}

}  // namespace qbound
