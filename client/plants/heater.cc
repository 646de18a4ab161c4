// A heater and its thermometer, as on the Temperature Control Lab board.
#include <cmath>

#include "client/plants/catalogue.h"
#include "client/plants/spec_parts.h"

namespace qbound::plants {
namespace {

constexpr double kAmbient = 22;
constexpr double kDegreesAPercent = 0.72;
constexpr double kHeaterLag = 150;  // seconds
constexpr double kSensorLag = 15;
constexpr double kReadingStep = 0.32;

// The state is the temperatures of the heater and of the sensor.
Vector ReadThermometer(Numbers state) {
  return {kReadingStep * std::round(state[1] / kReadingStep)};
}

// The exact solution of  150 h' = goal - h,  15 s' = h - s.
Step StepHeater(Numbers state, double percent, double seconds) {
  const double goal = kAmbient + kDegreesAPercent * percent;
  const double slow = std::exp(-seconds / kHeaterLag);
  const double fast = std::exp(-seconds / kSensorLag);
  const double passed_on = (state[0] - goal) * kHeaterLag / (kHeaterLag - kSensorLag);
  const Vector next = {goal + (state[0] - goal) * slow,
                       goal + passed_on * slow + (state[1] - goal - passed_on) * fast};
  return {next, -std::abs(ReadThermometer(next)[0] - 40)};
}

}  // namespace

Plant Heater(double period) {
  v1::Spec spec = MakeSpec({Continuous("T", Between(15, 100))}, Continuous("Q", Between(0, 100)),
                           std::exp(-period / 200));
  spec.mutable_state(0)->set_unit("°C");
  spec.mutable_action(0)->set_unit("%");
  spec.set_period(period);
  spec.set_reward("-abs(next_T - target)");
  *spec.add_parameters() = Continuous("target", Between(25, 55));
  // The last action stands in for the temperature that is not measured.
  v1::Past& past = *spec.add_past();
  past.set_axis("Q");
  past.set_steps(1);
  return {.name = "heater",
          .summary = "hold a lagging heater at a target temperature",
          .spec = spec,
          .step = [period](Numbers state,
                           Numbers action) { return StepHeater(state, action[0], period); },
          .starts = {Exactly(kAmbient), Exactly(kAmbient)},
          .episode_steps = StepsIn(1800, period),
          .sense = ReadThermometer,
          .at_period = Heater};
}

}  // namespace qbound::plants
