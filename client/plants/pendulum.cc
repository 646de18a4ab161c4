// Gymnasium's Pendulum-v1, in the angle and its rate.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/plants/catalogue.h"
#include "client/plants/spec_parts.h"

namespace qbound::plants {
namespace {

constexpr double kPendulumPeriod = 0.05;

double WrapAngle(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

// The step lasts `share` of Gymnasium's.
Step StepPendulum(Numbers state, Numbers action, double share) {
  const double theta = WrapAngle(state[0]);
  const double omega = state[1];
  const double torque = action[0];
  const double next_omega =
      std::clamp(omega + share * 0.75 * std::sin(theta) + share * 0.15 * torque, -8.0, 8.0);
  return {{WrapAngle(theta + share * kPendulumPeriod * next_omega), next_omega},
          -(theta * theta + 0.1 * omega * omega + 0.001 * torque * torque)};
}

Plant PendulumAt(double period) {
  const double share = period / kPendulumPeriod;
  Plant plant = Pendulum();
  plant.spec.clear_assumption();
  plant.spec.set_period(period);
  plant.spec.set_discount(std::pow(plant.spec.discount(), share));
  plant.step = [share](Numbers state, Numbers action) {
    return StepPendulum(state, action, share);
  };
  plant.episode_steps = StepsIn(plant.episode_steps * kPendulumPeriod, period);
  return plant;
}

}  // namespace

Plant Pendulum() {
  v1::Axis theta = Continuous("theta", Within(std::numbers::pi));
  theta.set_periodic(true);
  v1::Edge clips;
  clips.set_kind(v1::Edge::KIND_CLIPS);
  const v1::Spec axes = MakeSpec({theta, WithEdges(Continuous("omega", Within(8)), clips)},
                                 Continuous("torque", Within(2)), 0.95);
  return {.name = "pendulum",
          .summary = "swing a pendulum up with a weak motor",
          .spec = WithPlantSlopes(
              axes,
              {Derivatives({Between(0.9625, 1.0375), Between(0, 0.05), Between(0, 0.0075)}),
               Derivatives({Within(0.75), Between(0, 1), Between(0, 0.15)})},
              Derivatives({Within(6.2832), Within(1.6), Within(0.004)}), Between(-16.28, 0)),
          .step = [](Numbers state, Numbers action) { return StepPendulum(state, action, 1); },
          .starts = {Within(std::numbers::pi), Within(1)},
          .episode_steps = 200,
          .at_period = PendulumAt};
}

}  // namespace qbound::plants
