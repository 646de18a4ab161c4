#include "server/bounds/remedy.h"

#include <functional>

#include "server/bounds/prover.h"

namespace qbound {
namespace {

constexpr size_t kTrialMemory = size_t{256} << 20;
constexpr int kTrialSlices = 16;
// Changes from 2^-20 to 2^12 are bisected by their exponent, to within 1.1%.
constexpr Interval kChangeExponents{-20, 12};
constexpr int kBisections = 11;

// Loosens a declaration by a relative amount.
using Loosen = std::function<void(Declaration&, double)>;

std::optional<Remedy> Smallest(const Declaration& declaration, const Conflict& conflict,
                               double excess, std::initializer_list<Loosen> ways) {
  if (!FindConflict(declaration, conflict.evidence)) return std::nullopt;
  for (const Loosen& loosen : ways) {
    const auto loosened = [&](double change) {
      Declaration changed = declaration;
      loosen(changed, change);
      return changed;
    };
    const auto explains = [&](double exponent) {
      return !FindConflict(loosened(std::exp2(exponent)), conflict.evidence);
    };
    Interval exponents = kChangeExponents;
    if (!explains(exponents.hi)) continue;
    for (int step = 0; step < kBisections; ++step) {
      (explains(exponents.middle()) ? exponents.hi : exponents.lo) = exponents.middle();
    }
    const double change = excess * std::exp2(exponents.hi);
    return Remedy{loosened(change), change};
  }
  return std::nullopt;
}

// The size against which a change of one output is measured.
double OutputSize(const Declaration& declaration, int output) {
  if (output != Conflict::kReward) return declaration.space.axes[output].range.width();
  const auto* plant = std::get_if<PlantSlopes>(&declaration.slopes);
  const Interval range = plant != nullptr ? plant->reward_range : declaration.value;
  return range.width() > 0 ? range.width() : std::max(range.magnitude(), 1.0);
}

// A slope that was declared as 0 has no size of its own to grow by.
double SlopeUnit(const Declaration& declaration, int output, int input, double slope) {
  return std::max(
      slope, 0.01 * OutputSize(declaration, output) / declaration.space.axes[input].range.width());
}

Interval& PlantSlope(Declaration& declaration, int output, int input) {
  auto& plant = std::get<PlantSlopes>(declaration.slopes);
  return (output == Conflict::kReward ? plant.reward : plant.next[output])[input];
}

// Loosens all slopes of one output.
void Steepen(Declaration& declaration, int output, double change) {
  for (int i = 0; i < declaration.space.size(); ++i) {
    if (declaration.space.axes[i].discrete()) continue;
    if (auto* value = std::get_if<ValueSlopes>(&declaration.slopes)) {
      value->slopes[i] += change * SlopeUnit(declaration, output, i, value->slopes[i]);
    } else {
      Interval& slope = PlantSlope(declaration, output, i);
      slope = slope.Widened(change * SlopeUnit(declaration, output, i, slope.magnitude()));
    }
  }
}

// How far the second step's output lies above (or, if negative, below) what the first allows.
// Also gives the offsets between their inputs.
double Excess(const Premises& premises, const Box& gradient, int output, const Transition& a,
              const Transition& b, Point& offsets) {
  const Space& space = premises.space();
  const bool is_reward = output == Conflict::kReward;
  if (is_reward && (a.terminated || b.terminated)) return 0;
  Interval allowed =
      Interval{}.Widened(is_reward ? premises.RewardScatter(a.reward)
                                   : premises.scatter()[output] + premises.blur()[output]);
  for (int i = 0; i < space.size(); ++i) {
    offsets[i] = space.axes[i].Difference(b.from[i], a.from[i]);
    if (space.axes[i].discrete() && offsets[i] != 0) return 0;
    allowed =
        allowed + gradient[i] * Interval{offsets[i], offsets[i]}.Widened(2 * premises.blur()[i]);
  }
  const double seen = is_reward
                          ? b.reward - a.reward
                          : allowed.middle() + space.axes[output].Difference(
                                                   b.to[output] - a.to[output], allowed.middle());
  return seen - allowed.Clamp(seen);
}

// Makes one output's plant slopes explain every pair of `steps`: by widening the one range that
// needs the least, or all of them alike if that is less. A single pair could not tell which is at
// fault. Returns the relative change.
double FitOutput(const Premises& premises, int output, std::span<const Transition> steps,
                 double excess, Declaration& declaration) {
  const int axes = premises.space().size();
  Box gradient{};
  Point units{};
  for (int i = 0; i < axes; ++i) {
    if (premises.space().axes[i].discrete()) continue;
    gradient[i] = PlantSlope(declaration, output, i);
    units[i] = SlopeUnit(declaration, output, i, gradient[i].magnitude());
  }
  Box alone{};  // how far each range's ends must move, if no other does
  double alike = 0;
  for (size_t b = 0; b < steps.size(); ++b) {
    for (size_t a = 0; a < b; ++a) {
      Point offsets{};
      const double over = Excess(premises, gradient, output, steps[a], steps[b], offsets);
      if (over == 0) continue;
      double leverage = 0;
      for (int i = 0; i < axes; ++i) {
        alone[i] = Hull(alone[i], {over / offsets[i], over / offsets[i]});
        leverage += units[i] * std::abs(offsets[i]);
      }
      alike = std::max(alike, std::abs(over) / leverage);
    }
  }
  if (alike == 0 || !(alike < std::exp2(kChangeExponents.hi))) return alike;
  int best = 0;
  for (int i = 1; i < axes; ++i) {
    if (alone[i].width() / units[i] < alone[best].width() / units[best]) best = i;
  }
  excess *= 1.001;
  if (alone[best].width() / units[best] > 2 * axes * alike) {
    Steepen(declaration, output, excess * alike);
    return alike;
  }
  PlantSlope(declaration, output, best) = gradient[best] + alone[best] * Interval{excess, excess};
  return alone[best].magnitude() / units[best];
}

// Widens the ranges of reward to take in the evidence, and that of value by `change`.
void WidenRanges(Declaration& declaration, const Conflict& conflict, double change) {
  if (std::isfinite(declaration.value.width())) {
    declaration.value = declaration.value.Widened(change * declaration.value.width());
  }
  auto* plant = std::get_if<PlantSlopes>(&declaration.slopes);
  for (const Transition& step : conflict.evidence) {
    const Interval reward{step.reward, step.reward};
    if (plant != nullptr && !step.terminated)
      plant->reward_range = Hull(plant->reward_range, reward);
    for (int i = 0; i < declaration.space.states && step.terminated; ++i) {
      Axis& axis = declaration.space.axes[i];
      Edge& edge = step.to[i] < axis.range.middle() ? axis.below : axis.above;
      if (step.to[i] <= axis.range.lo || step.to[i] >= axis.range.hi) {
        edge.final_reward = Hull(edge.final_reward, reward);
      }
    }
  }
}

}  // namespace

std::optional<Conflict> FindConflict(Declaration declaration,
                                     std::span<const Transition> transitions) {
  // The default approximator sees the most.
  if (auto* value = std::get_if<ValueSlopes>(&declaration.slopes)) value->approximator = {};
  const std::unique_ptr<Prover> prover = Prover::For(declaration, kTrialMemory);
  prover->Add(transitions);
  for (int slice = 0; slice < kTrialSlices && prover->Work();) ++slice;
  return prover->conflict();
}

std::optional<Remedy> RemedyBySlopes(const Declaration& declaration, const Conflict& conflict,
                                     double excess) {
  const Loosen steepen = [&](Declaration& d, double by) { Steepen(d, conflict.output, by); };
  const Loosen widen = [&](Declaration& d, double by) { WidenRanges(d, conflict, by); };
  const Loosen both = [&](Declaration& d, double by) { widen(d, by), steepen(d, by); };
  if (std::holds_alternative<ValueSlopes>(declaration.slopes) || conflict.evidence.size() != 2) {
    return Smallest(declaration, conflict, excess, {steepen, widen, both});
  }
  const Premises premises(declaration);
  std::vector<Transition> steps = conflict.evidence;
  std::ranges::copy_if(conflict.context, std::back_inserter(steps), [&](const Transition& step) {
    return step.BearsOnBounds() && premises.Inside(step.from);
  });
  Remedy remedy{declaration};
  for (int output = Conflict::kReward; output < declaration.space.states; ++output) {
    if (output != Conflict::kReward && declaration.space.axes[output].discrete()) continue;
    const double change = FitOutput(premises, output, steps, excess, remedy.declaration);
    remedy.change = std::max(remedy.change, change);
  }
  if (FindConflict(remedy.declaration, conflict.evidence)) return std::nullopt;
  return remedy;
}

std::optional<Remedy> RemedyByNoise(const Declaration& declaration, const Conflict& conflict,
                                    double excess) {
  const double size = OutputSize(declaration, conflict.output) / 1024;
  if (conflict.output == Conflict::kReward) {
    const Loosen reward = [&](Declaration& d, double by) { d.reward_noise += by * size; };
    return Smallest(declaration, conflict, excess, {reward});
  }
  if (declaration.space.axes[conflict.output].discrete()) return std::nullopt;
  const auto raise = [&](double Axis::* noise) -> Loosen {
    return [&, noise](Declaration& d, double by) {
      d.space.axes[conflict.output].*noise += by * size;
    };
  };
  return Smallest(declaration, conflict, excess,
                  {raise(&Axis::disturbance), raise(&Axis::sensor_noise)});
}

}  // namespace qbound
