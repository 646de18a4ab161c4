#include "tests/estimate/plants.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace qbound::testing {
namespace {

using std::cos;
using std::sin;
using std::numbers::pi;

double Wrapped(double angle) { return std::remainder(angle, 2 * pi); }

void RollCar(double push, double goal, Transition& t) {
  double v = std::clamp(t.from[1] + push - 0.0025 * cos(3 * t.from[0]), -0.07, 0.07);
  const double x = std::clamp(t.from[0] + v, -1.2, 0.6);
  if (x == -1.2 && v < 0) v = 0;
  t.to = {x, v};
  t.terminated = x >= goal && v >= 0;
}

using Four = std::array<double, 4>;

Four AcrobotRates(const Four& s, double torque) {
  const double d1 = 3.5 + cos(s[1]);
  const double d2 = 1.25 + 0.5 * cos(s[1]);
  const double phi2 = 4.9 * sin(s[0] + s[1]);
  const double phi1 = -(0.5 * s[3] + s[2]) * s[3] * sin(s[1]) + 14.7 * sin(s[0]) + phi2;
  const double second =
      (torque + d2 / d1 * phi1 - 0.5 * s[2] * s[2] * sin(s[1]) - phi2) / (1.25 - d2 * d2 / d1);
  return {s[2], s[3], -(d2 * second + phi1) / d1, second};
}

void StepAcrobot(Transition& t, SplitMix&) {
  const Four start{t.from[0], t.from[1], t.from[2], t.from[3]};
  Four end = start;
  Four rates{};
  for (const auto& [lead, weight] : {std::pair{0.0, 1}, {0.1, 2}, {0.1, 2}, {0.2, 1}}) {  // RK4
    Four at;
    for (int i = 0; i < 4; ++i) at[i] = start[i] + lead * rates[i];
    rates = AcrobotRates(at, t.from[4] - 1);
    for (int i = 0; i < 4; ++i) end[i] += 0.2 * weight / 6 * rates[i];
  }
  t.to = {Wrapped(end[0]), Wrapped(end[1]), std::clamp(end[2], -4 * pi, 4 * pi),
          std::clamp(end[3], -9 * pi, 9 * pi)};
  t.terminated = -cos(end[0]) - cos(end[0] + end[1]) > 1;
  t.reward = t.terminated ? 0 : -1;
}

}  // namespace

Axis Continuous(double lo, double hi) { return {.range = {lo, hi}}; }

Axis Angle() { return {.kind = Axis::Kind::kPeriodic, .range = {-pi, pi}}; }

Axis Discrete(int count) {
  Axis axis{.kind = Axis::Kind::kDiscrete, .range = {0, count - 1.0}};
  for (int i = 0; i < count; ++i) axis.values.push_back(i);
  return axis;
}

Point TestPlant::Start(SplitMix& random) const {
  Point state{};
  for (int i = 0; i < space.states; ++i) {
    state[i] = starts[i].lo + starts[i].width() * random.Uniform();
    if (space.axes[i].discrete()) state[i] = std::round(state[i]);
  }
  return state;
}

Transition TestPlant::Step(const Point& from, SplitMix& random) const {
  Transition transition{.from = from};
  step(transition, random);
  return transition;
}

TestPlant Pendulum() {
  return {.space = {{Angle(), Continuous(-8, 8), Continuous(-2, 2)}, 2},
          .starts = {{-pi, pi}, {-1, 1}},
          .step = [](Transition& t, SplitMix&) {
            const auto [angle, speed, torque] = std::tie(t.from[0], t.from[1], t.from[2]);
            t.to[1] = std::clamp(speed + 0.75 * sin(angle) + 0.15 * torque, -8.0, 8.0);
            t.to[0] = Wrapped(angle + 0.05 * t.to[1]);
            t.reward = -(angle * angle + 0.1 * speed * speed + 0.001 * torque * torque);
          }};
}

TestPlant CartPole() {
  return {.space = {{Continuous(-4.8, 4.8), Continuous(), Continuous(-0.419, 0.419), Continuous(),
                     Discrete(2)},
                    4},
          .episode_steps = 500,
          .starts = std::vector<Interval>(4, {-0.05, 0.05}),
          .step = [](Transition& t, SplitMix&) {
            const Point& s = t.from;
            const double push = (20 * s[4] - 10 + 0.05 * s[3] * s[3] * sin(s[2])) / 1.1;
            const double spin = (9.8 * sin(s[2]) - cos(s[2]) * push) /
                                (0.5 * (4.0 / 3 - 0.1 * cos(s[2]) * cos(s[2]) / 1.1));
            t.to = {s[0] + 0.02 * s[1], s[1] + 0.02 * (push - 0.05 * spin * cos(s[2]) / 1.1),
                    s[2] + 0.02 * s[3], s[3] + 0.02 * spin};
            t.terminated = std::abs(t.to[0]) > 2.4 || std::abs(t.to[2]) > pi / 15;
            t.reward = 1;
          }};
}

TestPlant MountainCar() {
  return {.space = {{Continuous(-1.2, 0.6), Continuous(-0.07, 0.07), Discrete(3)}, 2},
          .starts = {{-0.6, -0.4}, {0, 0}},
          .step = [](Transition& t, SplitMix&) {
            RollCar(0.001 * (t.from[2] - 1), 0.5, t);
            t.reward = -1;
          }};
}

TestPlant MountainCarContinuous() {
  return {.space = {{Continuous(-1.2, 0.6), Continuous(-0.07, 0.07), Continuous(-1, 1)}, 2},
          .episode_steps = 999,
          .starts = {{-0.6, -0.4}, {0, 0}},
          .step = [](Transition& t, SplitMix&) {
            RollCar(0.0015 * t.from[2], 0.45, t);
            t.reward = (t.terminated ? 100 : 0) - 0.1 * t.from[2] * t.from[2];
          }};
}

TestPlant Acrobot() {
  return {.space = {{Angle(), Angle(), Continuous(-4 * pi, 4 * pi), Continuous(-9 * pi, 9 * pi),
                     Discrete(3)},
                    4},
          .episode_steps = 500,
          .starts = std::vector<Interval>(4, {-0.1, 0.1}),
          .step = StepAcrobot};
}

TestPlant CartPendulum() {
  const double discount = std::pow(0.6, 0.05);
  const Axis unit = Continuous(-1, 1);
  return {.space = {{Continuous(-pi / 18, pi / 18), unit, unit, unit, Continuous(-10, 10)}, 4},
          .discount = discount,
          .episode_steps = 400,
          .starts = {{-0.05, 0.05}, {-0.05, 0.05}, {-0.5, 0.5}, {-0.1, 0.1}},
          .step = [discount](Transition& t, SplitMix&) {
            const Point& s = t.from;
            const double swing = s[1] * s[1] * sin(s[0]);
            const double spin =
                -((swing + s[4]) * cos(s[0]) - 5 * 9.81 * sin(s[0])) / (4 + sin(s[0]) * sin(s[0]));
            const double pull = (4 * cos(s[0]) * spin + s[4] - 4 * swing) / 5;
            t.to = {s[0] + 0.05 * s[1], s[1] + 0.05 * spin, s[2] + 0.05 * s[3],
                    s[3] + 0.05 * (s[4] - pull) / 4};
            const double error = std::abs(t.to[0]) / (pi / 18) + std::abs(t.to[2]);
            t.terminated = std::abs(t.to[0]) > pi / 18 || std::abs(t.to[2]) > 1;
            t.reward = -error - s[4] * s[4] / 50;
            if (t.terminated) t.reward -= discount / (1 - discount) * (error + 2);
          }};
}

void Settle(Estimator& estimator) {
  while (estimator.Work()) {
  }
}

Trainer::Trainer(TestPlant plant, uint64_t seed)
    : plant_(std::move(plant)),
      random_(seed),
      estimator_(plant_.space, plant_.discount, kAmpleBudget),
      state_(plant_.Start(random_)) {}

void Trainer::TrainTo(int transitions, int settle_every) {
  while (taken_ < transitions) {
    const auto seed = static_cast<uint64_t>(random_.Uniform() * 0x1p53);
    const Point from = estimator_.Publish()->Explore(state_, {plant_.space.box()}, seed);
    const Transition transition = plant_.Step(from, random_);
    estimator_.Add({&transition, 1});
    state_ = transition.to;
    if (transition.terminated || ++age_ == plant_.episode_steps) {
      state_ = plant_.Start(random_);
      age_ = 0;
    }
    if (++taken_ % settle_every == 0) Settle(estimator_);
  }
  Settle(estimator_);
}

Score Evaluate(const TestPlant& plant, const std::function<Point(const Point&)>& policy,
               int episodes) {
  Score score;
  for (int episode = 0; episode < episodes; ++episode) {
    SplitMix random(1000 + episode);
    Transition last{.to = plant.Start(random)};
    for (int step = 0; step < plant.episode_steps && !last.terminated; ++step) {
      last = plant.Step(policy(last.to), random);
      score.mean_return += last.reward / episodes;
    }
    score.terminations += last.terminated;
    for (int i = 0; i < kMaxAxes; ++i)
      score.mean_final_size[i] += std::abs(last.from[i]) / episodes;
  }
  return score;
}

Score Evaluate(const TestPlant& plant, const Estimate& estimate, int episodes) {
  const ActionLimits limits{plant.space.box()};
  return Evaluate(
      plant, [&](const Point& state) { return estimate.Best(state, limits); }, episodes);
}

}  // namespace qbound::testing
