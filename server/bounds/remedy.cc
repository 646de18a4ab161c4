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

void Steepen(Declaration& declaration, int output, double change) {
  const Space& space = declaration.space;
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].discrete()) continue;
    // A slope that was declared as 0 has no size of its own to grow by.
    const double least = 0.01 * OutputSize(declaration, output) / space.axes[i].range.width();
    if (auto* value = std::get_if<ValueSlopes>(&declaration.slopes)) {
      value->slopes[i] += change * (value->slopes[i] > 0 ? value->slopes[i] : least);
    } else {
      auto& plant = std::get<PlantSlopes>(declaration.slopes);
      Interval& slope = (output == Conflict::kReward ? plant.reward : plant.next[output])[i];
      slope = slope.Widened(change * std::max(slope.width() / 2, least));
    }
  }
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
  return Smallest(declaration, conflict, excess, {steepen, widen, both});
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
