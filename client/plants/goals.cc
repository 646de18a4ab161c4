// The two undiscounted problems of Cho's paper on barycentric approximators (6.1 and 6.2).
#include <algorithm>
#include <cmath>

#include "client/plants/catalogue.h"
#include "client/plants/spec_parts.h"

namespace qbound::plants {
namespace {

// How deep (x, y) lies in the puddle around a segment that is parallel to an axis.
double PuddleDepth(double x, double y, double left, double bottom, double right, double top) {
  const double distance =
      std::hypot(x - std::clamp(x, left, right), y - std::clamp(y, bottom, top));
  return std::max(0.1 - distance, 0.0);
}

// The moves 0 to 3 go east, north, west and south.
Step StepPuddleWorld(Numbers state, Numbers action) {
  const double move = action[0];
  const double x = std::clamp(state[0] + 0.1 * ((move == 0) - (move == 2)), 0.0, 1.0);
  const double y = std::clamp(state[1] + 0.1 * ((move == 1) - (move == 3)), 0.0, 1.0);
  const double depth =
      PuddleDepth(x, y, 0.1, 0.75, 0.45, 0.75) + PuddleDepth(x, y, 0.45, 0.4, 0.45, 0.8);
  return {{x, y}, -0.1 - 40 * depth, x + y >= 1.9};
}

Step StepCarOnHill(Numbers state, Numbers action) {
  const double x = state[0];
  const double v = state[1];
  const double slope = x < 0 ? 2 * x + 1 : std::pow(1 + 5 * x * x, -1.5);
  const double secant = std::hypot(1.0, slope);
  const double acceleration = (action[0] - 9.81 * slope / secant) / secant;
  const double next_x = std::clamp(x + 0.03 * v + 0.00045 * acceleration, -1.0, 1.0);
  return {{next_x, std::clamp(v + 0.03 * acceleration, -2.0, 2.0)}, -0.03, next_x >= 0.6};
}

}  // namespace

Plant PuddleWorld() {
  return {.name = "puddle-world",
          .summary = "walk to the far corner, around two puddles",
          .spec = MakeSpec({Continuous("x", Between(0, 1)), Continuous("y", Between(0, 1))},
                           Discrete("move", {0, 1, 2, 3}), 1),
          .step = StepPuddleWorld,
          .starts = {Between(0, 0.9), Between(0, 0.9)},
          .episode_steps = 100};
}

Plant CarOnHill() {
  return {.name = "car-on-hill",
          .summary = "rock a weak car out of a valley in the least time",
          .spec = MakeSpec({Continuous("x", Within(1)), Continuous("v", Within(2))},
                           Discrete("thrust", {-4, 4}), 1),
          .step = StepCarOnHill,
          .starts = {Between(-0.6, -0.4), Within(0.1)},
          .episode_steps = 300};
}

}  // namespace qbound::plants
