#include "tests/e2e/branching_plant.h"

#include <numbers>

namespace qbound::testing {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr std::array kModes{-3.0, 0.1};  // in no order that the server could rely on
constexpr Interval kRewards{-3, 3};
constexpr Interval kValues{-6, 6};

void Set(Interval interval, v1::Range* range) {
  range->set_min(interval.lo);
  range->set_max(interval.hi);
}

}  // namespace

BranchingPlant::BranchingPlant(int seed, Features features) : angle_(seed % 2 == 0) {
  Random random(seed);
  discount_ = Uniform(random, 0.2, features.noise ? 0.25 : 0.35);
  growth_ = features.cliffs ? Uniform(random, 1, 2.5) : Uniform(random, 0.5, 1.2);
  coupling_ = Uniform(random, 0.05, 0.3);
  weight_ = Uniform(random, 0.05, 0.3);
  for (int end = 0; end < 2; ++end) {
    if (features.cliffs)
      edges_[end] = static_cast<v1::Edge::Kind>((seed / 2 + end * (seed / 6 + 1)) % 3);
    final_rewards_[end] = Uniform(random, -5, 5);
    for (int push = 0; push < 2; ++push) {
      pushes_[end][push] = Uniform(random, 0, 0.6) * (2 * push - 1);
      bonuses_[end][push] = Uniform(random, -0.3, 0.3);
      next_modes_[end][push] = static_cast<int>(random() % 2);
    }
  }
  if (!features.noise) return;
  sensor_noise_ = seed % 3 == 0 ? 0 : 0.01;
  disturbance_ = seed % 3 == 1 ? 0 : 0.01;
  reward_noise_ = 0.01;
}

BranchingPlant::State BranchingPlant::Next(State s, int push, double u, double chance) const {
  State next{growth_ * s.x + pushes_[s.mode][push] + chance * disturbance_,
             angle_ ? std::remainder(s.y + 0.5 * std::sin(s.x) + push, 2 * kPi)
                    : std::clamp(0.9 * s.y + 0.3 * u, -1.0, 1.0),
             next_modes_[s.mode][push]};
  if (angle_) next.x += coupling_ * std::sin(s.y);
  if (edges_[0] == v1::Edge::KIND_CLIPS) next.x = std::max(next.x, -1.0);
  if (edges_[1] == v1::Edge::KIND_CLIPS) next.x = std::min(next.x, 1.0);
  return next;
}

std::optional<double> BranchingPlant::FinalReward(const State& next) const {
  const int end = next.x > 0 ? 1 : 0;
  if (std::abs(next.x) <= 1 || edges_[end] != v1::Edge::KIND_ENDS) return std::nullopt;
  return final_rewards_[end] + 0.01 * std::sin(next.y * (angle_ ? 1 : 0));
}

// With an angle, u acts on the reward alone and is best at sin(x) / 2. With a lag, more of it is
// better now and later.
double BranchingPlant::Reward(State s, int push, double u) const {
  const double rest = angle_ ? 0.3 * std::cos(s.y) - weight_ * std::abs(u - std::sin(s.x) / 2)
                             : 0.5 * s.y + weight_ * u;
  return std::sin(2 * s.x) + bonuses_[s.mode][push] + rest;
}

BranchingPlant::Jacobian BranchingPlant::Slopes() const {
  const bool clips = std::ranges::count(edges_, v1::Edge::KIND_CLIPS) > 0;
  const Interval x_by_x{clips ? 0 : growth_, growth_};
  if (!angle_) {
    return {{{x_by_x, {}, {}},
             {Interval{}, {0, 0.9}, {0, 0.3}},
             {Interval{2 * std::cos(2.0), 2}, {0.5, 0.5}, {weight_, weight_}}}};
  }
  return {
      {{x_by_x, {-coupling_, coupling_}, {}},
       {Interval{0.5 * std::cos(1.0), 0.5}, {1, 1}, {}},
       {Interval{2 * std::cos(2.0), 2}.Widened(weight_ / 2), {-0.3, 0.3}, {-weight_, weight_}}}};
}

v1::Spec BranchingPlant::Axes() const {
  v1::Spec spec = Text{R"(
    state { min: -1 max: 1 } state { min: -1 max: 1 } state { values: [0.1, -3] }
    action { values: [0, 1] } action { min: -1 max: 1 })"};
  v1::Axis& x = *spec.mutable_state(0);
  x.set_sensor_noise(sensor_noise_);
  x.set_disturbance(disturbance_);
  for (int end = 0; end < 2; ++end) {
    v1::Edge& edge = end == 0 ? *x.mutable_below() : *x.mutable_above();
    edge.set_kind(edges_[end]);
    if (edges_[end] != v1::Edge::KIND_ENDS) continue;
    Set(Interval{final_rewards_[end], final_rewards_[end]}.Widened(0.01),
        edge.mutable_final_reward());
  }
  spec.mutable_state(1)->MergeFrom(
      Text{angle_ ? "min: -3.141592653589793 max: 3.141592653589793 periodic: true"
                  : "below { kind: KIND_CLIPS } above { kind: KIND_CLIPS }"}
          .operator v1::Axis());
  spec.set_discount(discount_);
  spec.set_reward_noise(reward_noise_);
  return spec;
}

v1::Spec BranchingPlant::WithPlantSlopes(double share) const {
  v1::Spec spec = Axes();
  v1::PlantSlopes& slopes = *spec.mutable_plant_slopes();
  const Jacobian jacobian = Slopes();
  const std::array gradients{slopes.add_next_state(), slopes.add_next_state(),
                             slopes.mutable_reward()};
  slopes.add_next_state();
  for (int row = 0; row < 3; ++row) {
    const auto& [x, y, u] = jacobian[row];
    for (const Interval slope : {x, y, Interval{}, Interval{}, u}) {
      Set({share * slope.lo, share * slope.hi}, gradients[row]->add_by());
    }
  }
  Set(kRewards, slopes.mutable_reward_range());
  return spec;
}

// L_i = |∂r/∂x_i| + γ Σ_j |∂s'_j/∂x_i| L_j, a contraction without cliffs.
v1::Spec BranchingPlant::WithValueSlopes() const {
  const Jacobian jacobian = Slopes();
  std::array<double, 3> slopes{};
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < 3; ++i) {
      slopes[i] = jacobian[2][i].magnitude() + discount_ * (jacobian[0][i].magnitude() * slopes[0] +
                                                            jacobian[1][i].magnitude() * slopes[1]);
    }
  }
  v1::Spec spec = Axes();
  for (const double slope : {slopes[0], slopes[1], 0.0, 0.0, slopes[2]}) {
    spec.mutable_value_slopes()->add_slopes(slope);
  }
  Set(kValues, spec.mutable_value_slopes()->mutable_value());
  return spec;
}

v1::Point BranchingPlant::Sense(v1::Point point, Random& random) const {
  point.set_state(0, point.state(0) + (random() % 2 == 0 ? sensor_noise_ : -sensor_noise_));
  return point;
}

v1::Transition BranchingPlant::Simulate(const v1::Point& point, Random& random) const {
  const State state{point.state(0), point.state(1), point.state(2) == kModes[0] ? 0 : 1};
  const int push = static_cast<int>(point.action(0));
  // Noise is always at its bounds, which tests them hardest.
  const auto sign = [&random] { return random() % 2 == 0 ? 1.0 : -1.0; };
  const State next = Next(state, push, point.action(1), sign());
  v1::Transition step;
  *step.mutable_state() = Sense(point, random).state();
  *step.mutable_action() = point.action();
  *step.mutable_next_state() =
      Sense(PointOf({next.x, next.y, kModes[next.mode]}, {}), random).state();
  step.set_terminated(FinalReward(next).has_value());
  step.set_reward(
      FinalReward(next).value_or(Reward(state, push, point.action(1)) + sign() * reward_noise_));
  return step;
}

Interval BranchingPlant::Q(State state, int push, double u, int depth) const {
  const int chances = disturbance_ > 0 ? 2 : 1;
  const double reward = Reward(state, push, u);
  Interval mean;
  for (int chance = 0; chance < chances; ++chance) {
    const State next = Next(state, push, u, 2 * chance - 1);
    const std::optional<double> last = FinalReward(next);
    const Interval value =
        last ? Interval{*last, *last}
             : Interval{reward, reward} + Interval{discount_, discount_} * V(next, depth - 1);
    mean = mean + Interval{value.lo / chances, value.hi / chances};
  }
  return mean;
}

Interval BranchingPlant::V(State state, int depth) const {
  if (depth == 0) return kValues;
  const double u = angle_ ? std::sin(state.x) / 2 : 1;
  const Interval a = Q(state, 0, u, depth);
  const Interval b = Q(state, 1, u, depth);
  return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
}

// The search leaves at most 6 γ^depth unknown on either side: 0.004, or 0.024 with chance.
Interval BranchingPlant::Truth(const v1::Point& point) const {
  const State state{point.state(0), point.state(1), point.state(2) == kModes[0] ? 0 : 1};
  const int depth = disturbance_ > 0 ? 4 : 7;
  return point.action().empty()
             ? V(state, depth)
             : Q(state, static_cast<int>(point.action(0)), point.action(1), depth);
}

}  // namespace qbound::testing
