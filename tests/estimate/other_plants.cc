#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

double Square(double x) { return x * x; }

double DepthInPuddle(const Point& at, Interval x, Interval y) {
  return std::max(0.1 - std::hypot(at[0] - x.Clamp(at[0]), at[1] - y.Clamp(at[1])), 0.0);
}

}  // namespace

TestPlant NoisyPendulum() {
  TestPlant plant = Pendulum();
  plant.step = [calm = plant.step](Transition& t, SplitMix& random) {
    calm(t, random);
    t.to[0] = std::remainder(t.to[0] + 0.02 * random.Signed(), 2 * std::numbers::pi);
    t.to[1] = std::clamp(t.to[1] + 0.2 * random.Signed(), -8.0, 8.0);
    t.reward += 0.5 * random.Signed();
  };
  return plant;
}

TestPlant Unicycle() {
  return {.space = {{Continuous(-2, 2), Continuous(-2, 2), Angle(), Continuous(0, 1),
                     Continuous(-2, 2)},
                    3},
          .episode_steps = 150,
          .starts = {{-1.8, -0.5}, {-1.8, 0}, {-3, 3}},
          .step = [](Transition& t, SplitMix&) {
            const Point& s = t.from;
            t.to = {std::clamp(s[0] + 0.1 * s[3] * std::cos(s[2]), -2.0, 2.0),
                    std::clamp(s[1] + 0.1 * s[3] * std::sin(s[2]), -2.0, 2.0),
                    std::remainder(s[2] + 0.1 * s[4], 2 * std::numbers::pi)};
            t.terminated = std::hypot(t.to[0] - 1, t.to[1] - 0.8) < 0.4;
            t.reward = -1;
          }};
}

TestPlant Quadrotor() {
  const Axis free = Continuous();
  return {.space = {{free, free, free, free, free, free, Continuous(0, 8), Continuous(0, 8)}, 6},
          .starts = {{-1, 1}, {-1, 1}, {-0.2, 0.2}, {-0.3, 0.3}, {-0.3, 0.3}, {-0.3, 0.3}},
          .step = [](Transition& t, SplitMix&) {
            const Point& s = t.from;  // x, height, tilt, their rates, and two thrusts
            const double lift = s[6] + s[7];
            const Point rates{-lift * std::sin(s[2]), lift * std::cos(s[2]) - 9.81,
                              4 * (s[6] - s[7])};
            for (int i = 0; i < 3; ++i) {
              t.to[i + 3] = s[i + 3] + 0.05 * rates[i];
              t.to[i] = s[i] + 0.05 * t.to[i + 3];
            }
            t.terminated = std::abs(t.to[0]) > 3 || std::abs(t.to[1]) > 3 || std::abs(t.to[2]) > 1;
            t.reward = -Square(s[0]) - Square(s[1]) - Square(s[2]) - 0.05 * Square(s[5]) -
                       (t.terminated ? 1000 : 0);
          }};
}

TestPlant PuddleWorld() {
  return {.space = {{Continuous(0, 1), Continuous(0, 1), Discrete(4)}, 2},
          .discount = 1,
          .episode_steps = 100,
          .starts = {{0, 0.9}, {0, 0.9}},
          .step = [](Transition& t, SplitMix&) {
            const int move = static_cast<int>(t.from[2]);
            t.to = {t.from[0], t.from[1]};
            t.to[move % 2] = std::clamp(t.to[move % 2] + (move < 2 ? 0.1 : -0.1), 0.0, 1.0);
            t.terminated = t.to[0] + t.to[1] >= 1.9;
            t.reward = -0.1 - 40 * (DepthInPuddle(t.to, {0.1, 0.45}, {0.75, 0.75}) +
                                    DepthInPuddle(t.to, {0.45, 0.45}, {0.4, 0.8}));
          }};
}

TestPlant CarOnHill() {
  return {.space = {{Continuous(-1, 1), Continuous(-2, 2), Discrete(2)}, 2},
          .discount = 1,
          .episode_steps = 300,
          .starts = {{-0.6, -0.4}, {-0.1, 0.1}},
          .step = [](Transition& t, SplitMix&) {
            const double x = t.from[0];
            const double slope = x < 0 ? 2 * x + 1 : std::pow(1 + 5 * x * x, -1.5);
            const double secant = std::hypot(1.0, slope);
            const double push = (8 * t.from[2] - 4 - 9.81 * slope / secant) / secant;
            t.to = {std::clamp(x + 0.03 * t.from[1] + 0.00045 * push, -1.0, 1.0),
                    std::clamp(t.from[1] + 0.03 * push, -2.0, 2.0)};
            t.terminated = t.to[0] >= 0.6;
            t.reward = -0.03;
          }};
}

TestPlant Gearbox() {
  return {.space = {{Continuous(0, 30), Discrete(3), Continuous(-1, 1), Discrete(3)}, 2},
          .discount = 0.97,
          .episode_steps = 100,
          .starts = {{0, 10}, {0, 2}},
          .step = [](Transition& t, SplitMix&) {
            const double speed = t.from[0];
            const double gear = t.from[1];
            const double pull = 2 * std::exp(-Square((speed - 10 * gear) / 9));
            t.to = {std::clamp(0.98 * speed + pull * t.from[2], 0.0, 30.0),
                    std::clamp(gear + t.from[3] - 1, 0.0, 2.0)};
            t.reward = -std::abs(t.to[0] - 23) - (t.to[1] != gear ? 1 : 0);
          }};
}

TestPlant Masses(int count) {
  TestPlant plant{.space = {std::vector<Axis>(2 * count, Continuous()), 2 * count},
                  .discount = 0.95,
                  .episode_steps = 100,
                  .starts = std::vector<Interval>(2 * count, {-1, 1})};
  plant.space.axes.resize(3 * count, Continuous(-4, 4));
  plant.step = [count](Transition& t, SplitMix&) {
    for (int k = 0; k < count; ++k) {
      const double force = t.from[2 * count + k];
      t.to[2 * k] = t.from[2 * k] + 0.1 * t.from[2 * k + 1];
      t.to[2 * k + 1] = t.from[2 * k + 1] + 0.1 * force;
      t.reward -= Square(t.from[2 * k]) + 0.1 * Square(t.from[2 * k + 1]) + 0.1 * Square(force);
    }
  };
  return plant;
}

}  // namespace qbound::testing
