// The cart and pendulum of Bijl's thesis (2-2): clipped as in 12-6-2, and falling as in 9-1.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/plants/catalogue.h"
#include "client/plants/spec_parts.h"

namespace qbound::plants {
namespace {

constexpr double kCartPeriod = 0.05;
constexpr double kMaxTilt = std::numbers::pi / 18;

double FallingDiscount(double period = kCartPeriod) { return std::pow(0.6, period); }

// One Euler step of (2-2-1) to (2-2-3), with a cart of 4 kg and a ball of 1 kg on a rod of 1 m.
Vector MoveCart(Numbers state, double force, double period) {
  const double s = std::sin(state[0]);
  const double c = std::cos(state[0]);
  const double w = state[1];
  const double angular = (5 * 9.81 * s - w * w * s * c - force * c) / (4 + s * s);
  const double linear = (force - c * angular + s * w * w) / 5;
  return {state[0] + period * w, w + period * angular, state[2] + period * state[3],
          state[3] + period * linear};
}

double CartReward(double alpha, double x, double force) {
  return -std::abs(alpha) / kMaxTilt - std::abs(x) - force * force / 50;
}

// What a fall adds to the reward: staying there for ever, at full force.
double FallPenalty(double alpha, double x, double period = kCartPeriod) {
  return FallingDiscount(period) / (1 - FallingDiscount(period)) * CartReward(alpha, x, 10);
}

Step StepCart(Numbers state, Numbers action) {
  Vector next = MoveCart(state, action[0], kCartPeriod);
  next[0] = std::clamp(next[0], -kMaxTilt, kMaxTilt);
  for (int i = 1; i < 4; ++i) next[i] = std::clamp(next[i], -1.0, 1.0);
  return {next, CartReward(next[0], next[2], action[0])};
}

Step StepCartPendulum(Numbers state, Numbers action, double period) {
  const Vector next = MoveCart(state, action[0], period);
  const bool fell = std::abs(next[0]) > kMaxTilt || std::abs(next[2]) > 1;
  const double penalty = fell ? FallPenalty(next[0], next[2], period) : 0;
  return {next, CartReward(next[0], next[2], action[0]) + penalty, fell};
}

v1::Spec CartAxes(double max_spin, double max_speed, double discount) {
  return MakeSpec({Continuous("alpha", Within(kMaxTilt)), Continuous("omega", Within(max_spin)),
                   Continuous("x", Within(1)), Continuous("v", Within(max_speed))},
                  Continuous("force", Within(10)), discount);
}

// Bounds on the last reward of any episode that starts with |omega| <= 2 and |v| <= 3. While
// |omega| <= 3.1, a step changes omega by at most 0.253 and v by at most 0.168. A rate above the
// starting limit crosses the whole range of alpha within 4 steps, or that of x within 14. So
// |omega| <= 2 + 4 * 0.253 < 3.1 and |v| <= 3 + 14 * 0.168 < 5.4 until the fall.
v1::Range FinalRewards() {
  const double alpha = kMaxTilt + kCartPeriod * 3.1;
  const double x = 1 + kCartPeriod * 5.4;
  return Between(CartReward(alpha, x, 10) + FallPenalty(alpha, x),
                 CartReward(0, 1, 0) + FallPenalty(0, 1));
}

// The rates get more room than the starts can use, as no bound is known past an open edge. With
// s, c = sin, cos alpha and D = 4 + s^2, interval arithmetic over that box bounds the derivatives
// of the angular acceleration A and the linear one L, which enter times the period:
//   dA/dalpha = (49.05 c - omega^2 cos 2alpha + force s - A sin 2alpha) / D   [10.15, 13.11]
//   dA/domega = -omega sin 2alpha / D                                         +-0.1711
//   dA/dforce = -c / D                                                        [-0.25, -0.2443]
//   dL/dalpha = (s A - c dA/dalpha + c omega^2) / 5                           [-2.79, -1.03]
//   dL/domega = (2 s omega - c dA/domega) / 5                                 +-0.1732
//   dL/dforce = (1 + c^2 / D) / 5                                             [0.2481, 0.25]
v1::Spec CertifyingCartSpec() {
  v1::Edge falls;
  falls.set_kind(v1::Edge::KIND_ENDS);
  *falls.mutable_final_reward() = FinalRewards();
  v1::Spec axes = CartAxes(2, 3, FallingDiscount());
  for (const int i : {0, 2}) *axes.mutable_state(i) = WithEdges(axes.state(i), falls);

  const v1::Range zero = Exactly(0);
  const v1::Range one = Exactly(1);
  const v1::Range period = Exactly(kCartPeriod);
  return WithPlantSlopes(
      axes,
      {Derivatives({one, period, zero, zero, zero}),
       Derivatives({Between(0.5075, 0.6555), Between(0.9914, 1.0086), zero, zero,
                    Between(-0.0125, -0.01221)}),
       Derivatives({zero, zero, one, period, zero}),
       Derivatives(
           {Between(-0.1395, -0.0515), Within(0.0087), zero, one, Between(0.0124, 0.0125)})},
      Derivatives({Within(5.7296), Within(0.2865), Within(1), Within(kCartPeriod), Within(0.4)}),
      Between(-4, 0));
}

std::vector<v1::Range> CartStarts() {
  return {Within(0.05), Within(0.05), Within(0.5), Within(0.1)};
}

Plant CartPendulumAt(double period) {
  Plant plant = CartPendulum();
  plant.certifying_spec.reset();
  plant.spec.set_period(period);
  plant.spec.set_discount(FallingDiscount(period));
  plant.step = [period](Numbers state, Numbers action) {
    return StepCartPendulum(state, action, period);
  };
  plant.episode_steps = StepsIn(plant.episode_steps * kCartPeriod, period);
  return plant;
}

}  // namespace

Plant Cart() {
  return {.name = "cart",
          .summary = "a cart and pendulum between stops, with a short horizon",
          .spec = WithValueSlopes(CartAxes(1, 1, 0.5), {13, 1.5, 2, 0.25, 0.44}, Between(-8, 0)),
          .step = StepCart,
          .starts = CartStarts(),
          .episode_steps = 100};
}

Plant CartPendulum() {
  return {
      .name = "cart-pendulum",
      .summary = "balance a pendulum on a cart, and bring the cart to the middle",
      .spec = CartAxes(1, 1, FallingDiscount()),
      .certifying_spec = CertifyingCartSpec(),
      .step = [](Numbers state,
                 Numbers action) { return StepCartPendulum(state, action, kCartPeriod); },
      .starts = CartStarts(),
      .episode_steps = 400,
      .at_period = CartPendulumAt,
      // Its slowest poles have a radius of 0.99 a step; with a tenth less gain on alpha it falls.
      .baseline_gains = {70, 13, 1.3, 2.3},
      // It recovers from 96% of this box. Without limits on the rates it is too late to.
      .envelope = {Within(0.06), Within(0.15), Within(0.6), Within(0.3)}};
}

}  // namespace qbound::plants
