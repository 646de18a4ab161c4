#include "server/bounds/value_slopes/backup.h"

#include "absl/strings/str_format.h"

namespace qbound {

Margins::Margins(const Premises& premises)
    : slopes(std::get<ValueSlopes>(premises.declared().slopes).slopes) {
  double scale = 4 * premises.value().magnitude();
  for (int i = 0; i < premises.space().size(); ++i) {
    if (premises.space().axes[i].discrete()) {
      // Another discrete value is so far away that no bound carries over.
      slopes[i] = 0x1p40 * premises.value().width();
      continue;
    }
    blur += slopes[i] * premises.blur()[i];
    if (i < premises.space().states) scatter += slopes[i] * premises.scatter()[i];
    scale += slopes[i] * premises.box()[i].width();
  }
  rounding = kRoundingMargin * (scale + blur + scatter);
  blur += rounding;
}

Payoff PayoffOf(const Premises& premises, const Margins& margins, const Transition& step) {
  const double slack = premises.RewardScatter(step.reward) + margins.blur;
  Payoff payoff{.reward = Outward(Interval{step.reward, step.reward}.Widened(slack),
                                  std::abs(step.reward) + slack)};
  Box successors = BoxAt(step.to);
  for (int i = 0; i < premises.space().states; ++i) {
    successors[i] = successors[i].Widened(premises.scatter()[i]);
  }
  const Landing landing = premises.Land(successors);
  if (premises.disturbed() && !landing.ending.empty()) {
    // Another try might have gone the other way, so Q* is a mean of ending and going on.
    payoff.ending = landing.ending.Widened(margins.blur);
    if (step.terminated && landing.continues) payoff.ending = kEverything;
  }
  if (step.terminated) return payoff;
  payoff.follows = !landing.leaves;
  if (landing.leaves) {
    const Interval next = premises.value();
    payoff.reward = payoff.reward + Interval{premises.discount(), premises.discount()} * next;
  }
  return payoff;
}

double NoiseFloor(const Premises& premises, const Margins& margins) {
  // Each backup widens both ends by 2ε + blur + γ scatter, and a query once more by blur.
  const double discount = premises.discount();
  const double step = premises.RewardScatter(0) + margins.blur + discount * margins.scatter;
  return std::min(premises.value().width(), 2 * step / (1 - discount) + 2 * margins.blur);
}

Conflict EmptyBound(const Transition& step, Interval bound) {
  return {.reason = absl::StrFormat("transition %d needs a value of at least %g and at most %g: "
                                    "value_slopes.value is too narrow, or a slope too small",
                                    step.position, bound.lo, bound.hi),
          .positions = {step.position},
          .evidence = {step}};
}

Conflict CrossedBounds(const Transition& step, uint64_t other_position) {
  return {.reason = absl::StrFormat(
              "the bounds from transitions %d and %d cross: Q* changes faster between them than "
              "value_slopes allow, or there is more noise than was declared",
              other_position, step.position),
          .positions = {other_position, step.position},
          .evidence = {step}};
}

}  // namespace qbound
