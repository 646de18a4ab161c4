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

// A pair that breaks plant slopes needs just one end of one range moved: that which it leans on
// most.
void SteepenOne(Declaration& declaration, const Conflict& conflict, double change) {
  if (conflict.evidence.size() != 2) return;
  Interval* chosen = nullptr;
  double step = 0;
  double leverage = 0;
  for (int i = 0; i < declaration.space.size(); ++i) {
    const Axis& axis = declaration.space.axes[i];
    if (axis.discrete()) continue;
    Interval& slope = PlantSlope(declaration, conflict.output, i);
    const double unit = SlopeUnit(declaration, conflict.output, i, slope.magnitude());
    const double apart =
        axis.Difference(conflict.evidence[1].from[i], conflict.evidence[0].from[i]);
    if (unit * std::abs(apart) <= leverage) continue;
    leverage = unit * std::abs(apart);
    chosen = &slope;
    step = std::copysign(unit, apart) * change;
  }
  if (chosen != nullptr) *chosen = Hull(*chosen, *chosen + Interval{step, step});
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

std::optional<Conflict> FindConflict(const Declaration& declaration,
                                     std::span<const Transition> transitions) {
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
  const Loosen raise = [&](Declaration& d, double by) { SteepenOne(d, conflict, by); };
  const Loosen lower = [&](Declaration& d, double by) { SteepenOne(d, conflict, -by); };
  const bool by_value = std::holds_alternative<ValueSlopes>(declaration.slopes);
  if (by_value) return Smallest(declaration, conflict, excess, {steepen, widen, both});
  return Smallest(declaration, conflict, excess, {raise, lower, steepen, widen, both});
}

std::optional<Remedy> RemedyByNoise(const Declaration& declaration, const Conflict& conflict,
                                    double excess) {
  const double size = OutputSize(declaration, conflict.output) / 1024;
  if (conflict.output == Conflict::kReward) {
    const Loosen reward = [&](Declaration& d, double by) { d.reward_noise += by * size; };
    return Smallest(declaration, conflict, excess, {reward});
  }
  if (declaration.space.axes[conflict.output].discrete()) return std::nullopt;
  const auto raise = [&](double Axis::*noise) -> Loosen {
    return [&, noise](Declaration& d, double by) {
      d.space.axes[conflict.output].*noise += by * size;
    };
  };
  return Smallest(declaration, conflict, excess,
                  {raise(&Axis::disturbance), raise(&Axis::sensor_noise)});
}

}  // namespace qbound
