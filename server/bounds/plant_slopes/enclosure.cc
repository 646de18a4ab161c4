#include "server/bounds/plant_slopes/enclosure.h"

#include "absl/strings/str_format.h"

namespace qbound {
namespace {

constexpr double kLongestLookAhead = 50;

}  // namespace

Encloser::Encloser(const Premises& premises)
    : premises_(premises), slopes_(std::get<PlantSlopes>(premises.declared().slopes)) {
  const Space& space = premises.space();
  for (int i = 0; i < space.size(); ++i) {
    if (!space.axes[i].discrete()) smooth_.push_back(i);
  }
  const auto scale_of = [&](const Box& gradient) {
    double scale = 0;
    for (const int i : smooth_) {
      scale += gradient[i].magnitude() * (premises.box()[i].width() + 2 * premises.blur()[i]);
    }
    return scale;
  };
  for (const int j : smooth_) {
    if (j >= space.states) break;
    // A next state far beyond the box rounds by more, but then only its side of the edge matters.
    const double scale = 4 * premises.box()[j].magnitude() + 2 * scale_of(slopes_.next[j]);
    pad_[j] = Outward({0, premises.scatter()[j]}, scale + premises.scatter()[j]).hi;
  }
  reward_scale_ = scale_of(slopes_.reward) + slopes_.reward_range.magnitude() +
                  4 * premises.value().magnitude();
  sensitivity_ = Sensitivity();
}

// The slope of V* is unknown, but the proportions between its axes follow from the plant:
// c_i ← |∂r/∂x_i| + γ Σ_j |∂s'_j/∂x_i| c_j, over the horizon.
Point Encloser::Sensitivity() const {
  const Space& space = premises_.space();
  const double horizon = std::min(kLongestLookAhead, 1 / (1 - premises_.discount()));
  const double step_value = premises_.value().width() / horizon;
  Point own{};
  for (const int i : smooth_) {
    // Edges and cliffs make every axis matter somewhat.
    own[i] = slopes_.reward[i].magnitude() +
             (i < space.states ? 0.1 : 0.001) * step_value / space.axes[i].range.width();
  }
  Point weights = own;
  for (int step = 1; step < horizon; ++step) {
    Point next = own;
    double total = 0;
    for (const int i : smooth_) {
      for (const int j : smooth_) {
        if (j >= space.states) break;
        next[i] += premises_.discount() * slopes_.next[j][i].magnitude() * weights[j];
      }
      total += next[i] * space.axes[i].range.width();
    }
    // Steep plants would overflow. No mean slope far exceeds the range of values over an axis.
    const double shrink = std::min(1.0, 64 * premises_.value().width() / total);
    for (const int i : smooth_) weights[i] = next[i] * shrink;
  }
  return weights;
}

// s' ∈ s'_k ± (σ + 2δ) + J (offsets ± σ), and the reward likewise.
Outcome Encloser::FromOffsets(const Samples& samples, int sample, const Box& offsets) const {
  const int states = premises_.space().states;
  const double reward = samples.reward(sample);
  Outcome outcome;
  outcome.reward = Interval{reward, reward}.Widened(premises_.RewardScatter(reward));
  for (int j = 0; j < states; ++j) {
    outcome.successors[j] = {samples.to(sample)[j] - pad_[j], samples.to(sample)[j] + pad_[j]};
  }
  for (const int i : smooth_) {
    const Interval offset = offsets[i].Widened(premises_.blur()[i]);
    outcome.reward = outcome.reward + slopes_.reward[i] * offset;
    for (const int j : smooth_) {
      if (j >= states) break;
      outcome.successors[j] = outcome.successors[j] + slopes_.next[j][i] * offset;
    }
  }
  // A final reward says nothing of the ordinary ones around it.
  if (samples.terminated(sample)) outcome.reward = kEverything;
  return outcome;
}

Outcome Encloser::Enclose(const Samples& samples, int sample, const Box& inputs) const {
  Box offsets;
  for (const int i : smooth_) {
    offsets[i] = {inputs[i].lo - samples.from(sample)[i], inputs[i].hi - samples.from(sample)[i]};
  }
  Outcome outcome = FromOffsets(samples, sample, offsets);
  const Interval range = slopes_.reward_range.Widened(premises_.declared().reward_noise);
  outcome.reward =
      Outward({range.Clamp(outcome.reward.lo), range.Clamp(outcome.reward.hi)}, reward_scale_);
  return outcome;
}

std::optional<Conflict> Encloser::Check(const Samples& samples, int sample,
                                        const Transition& step) const {
  const Space& space = premises_.space();
  Box offsets;
  for (const int i : smooth_) {
    const double offset = space.axes[i].Difference(step.from[i], samples.from(sample)[i]);
    offsets[i] = Interval{offset, offset}.Widened(premises_.blur()[i]);
  }
  const Outcome expected = FromOffsets(samples, sample, offsets);
  const auto conflict = [&](int output, double seen, Interval allowed) {
    return Conflict{
        .reason = absl::StrFormat("transitions %d and %d conflict: from the first, plant_slopes "
                                  "and the noise allow a %s from %g to %g, but the second has %g",
                                  samples.position(sample), step.position,
                                  OutputName(space, output), allowed.lo, allowed.hi, seen),
        .positions = {samples.position(sample), step.position},
        .output = output,
        .evidence = {samples.Get(sample), step}};
  };
  for (int j = 0; j < space.states; ++j) {
    const Interval allowed = expected.successors[j].Widened(premises_.blur()[j]);
    if (allowed.Contains(step.to[j])) continue;
    if (space.axes[j].periodic() &&
        std::abs(space.axes[j].Difference(step.to[j], allowed.middle())) <= allowed.width() / 2) {
      continue;
    }
    return conflict(j, step.to[j], allowed);
  }
  const Interval allowed = Outward(expected.reward.Widened(premises_.RewardScatter(step.reward) -
                                                           2 * premises_.declared().reward_noise),
                                   reward_scale_);
  if (step.terminated || allowed.Contains(step.reward)) return std::nullopt;
  return conflict(Conflict::kReward, step.reward, allowed);
}

}  // namespace qbound
