#include "tests/bench/papers/neural_controller.h"

#include <numbers>

namespace qbound::papers {
namespace {

using Scalar = Eigen::Vector<double, 1>;
using StateAndForce = Eigen::Vector<double, 5>;

constexpr double kPeriod = 0.05;
constexpr double kMaxTilt = std::numbers::pi / 18;
constexpr double kMaxForce = 10;
constexpr double kIdentifierRate = 0.1;  // 9-2
constexpr size_t kEpisodesKept = 6;

// The expected sizes of the state, and of its derivative.
Eigen::Vector4d StateSize() { return {kMaxTilt / 2, 0.25, 0.5, 0.5}; }
Eigen::Vector4d DerivativeSize() { return {0.25, 1.5, 0.5, 1.5}; }

StateAndForce Joined(const Eigen::Vector4d& state, double force) {
  return (StateAndForce() << state, force).finished();
}

}  // namespace

NeuralController::NeuralController(double discount, Rates rates, std::mt19937_64& random)
    : discount_(discount),
      reward_weight_((discount - 1) * kPeriod / std::log(discount)),
      rates_(rates),
      random_(random),
      identifier_(Joined(StateSize(), kMaxForce / 2), DerivativeSize(), random),
      value_(StateSize(), Scalar(3), random),
      policy_(StateSize(), Scalar(kMaxForce / 2), random) {}

Point NeuralController::Act(Point state, double epsilon) {
  state[4] = std::bernoulli_distribution(epsilon)(random_)
                 ? std::uniform_real_distribution(-kMaxForce, kMaxForce)(random_)
                 : Interval{-kMaxForce, kMaxForce}.Clamp(policy_(State(state.data()))[0]);
  return state;
}

void NeuralController::Learn(const std::vector<Transition>& episode) {
  // Monte Carlo values (9-3-2). A fall's reward has the terminal value (9-1-2) in it. An episode
  // that is cut short is taken to stay as it is.
  const Transition& last = episode.back();
  double value = last.terminated ? 0 : reward_weight_ * last.reward / (1 - discount_);
  std::vector<Example>& examples = episodes_.emplace_back();
  for (auto step = episode.rbegin(); step != episode.rend(); ++step) {
    const State state(step->from.data());
    value = reward_weight_ * step->reward + discount_ * value;
    examples.push_back({state, step->from[4], (State(step->to.data()) - state) / kPeriod, value});
  }
  if (episodes_.size() > kEpisodesKept) episodes_.pop_front();

  std::vector<Example> all;
  for (const auto& kept : episodes_) all.insert(all.end(), kept.begin(), kept.end());
  std::ranges::shuffle(all, random_);
  for (const Example& example : all) {
    identifier_.Fit(Joined(example.state, example.force), example.derivative, kIdentifierRate);
    value_.Fit(example.state, Scalar(example.value), rates_.value);
    ImprovePolicy(example.state);
  }
}

// (5-3-11): up the gradient of W r(s', F) + γ^Δt V(s'), where s' = s + I(s, F) Δt and F = π(s).
void NeuralController::ImprovePolicy(const State& state) {
  const double force = policy_(state)[0];
  const State next = state + kPeriod * identifier_(Joined(state, force));
  // r = -|α| / α_max - |x| - 2 (F / F_max)²  (9-1-1)
  const State reward_by_state{-std::copysign(1 / kMaxTilt, next[0]), 0, -std::copysign(1, next[2]),
                              0};
  const double reward_by_force = -4 * force / (kMaxForce * kMaxForce);
  value_(next);
  const State by_state = reward_weight_ * reward_by_state + discount_ * value_.Gradient(Scalar(1));
  const double by_force =
      kPeriod * identifier_.Gradient(by_state)[4] + reward_weight_ * reward_by_force;
  policy_.Climb(Scalar(by_force), rates_.policy);
}

}  // namespace qbound::papers
