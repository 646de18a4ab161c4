// The two simple problems of Bijl's thesis (12-1-2 and 12-6-1).
#include <algorithm>
#include <cmath>

#include "client/plants/catalogue.h"
#include "client/plants/spec_parts.h"

namespace qbound::plants {
namespace {

Step StepLine(Numbers state, Numbers action) {
  const double x = std::clamp(state[0] + 0.1 * action[0], -1.0, 1.0);
  return {{x}, -std::abs(x)};
}

Step StepSlider(Numbers state, Numbers action) {
  const double x = std::clamp(state[0] + 0.1 * state[1], -1.0, 1.0);
  const double v = std::clamp(state[1] + 0.1 * action[0], -0.5, 0.5);
  return {{x, v}, -std::abs(x)};
}

}  // namespace

Plant Line() {
  const v1::Spec axes = MakeSpec({Continuous("x", Within(1))}, Continuous("a", Within(1)), 0.8);
  return {.name = "line",
          .summary = "steer a point to the origin by its speed",
          .spec = WithValueSlopes(axes, {5, 0.5}, Between(-5, 2)),
          .step = StepLine,
          .starts = {Within(1)},
          .episode_steps = 20};
}

Plant Slider() {
  const v1::Spec axes = MakeSpec({Continuous("x", Within(1)), Continuous("v", Within(0.5))},
                                 Continuous("a", Within(1)), 0.5);
  return {.name = "slider",
          .summary = "steer a mass to the origin by its acceleration",
          .spec = WithValueSlopes(axes, {4, 4, 0.4}, Between(-4, 1)),
          .step = StepSlider,
          .starts = {Within(1), Within(0.5)},
          .episode_steps = 60};
}

}  // namespace qbound::plants
