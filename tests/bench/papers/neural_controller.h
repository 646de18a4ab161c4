#pragma once

#include <deque>
#include <vector>

#include "server/space/space.h"
#include "tests/bench/papers/network.h"

namespace qbound::papers {

// The thesis's neural controller for the cart and pendulum (5-2, 5-3 and chapter 9). It knows the
// reward's formula, and learns the dynamics, the value and the policy.
class NeuralController {
 public:
  // The thesis gives the identifier's learning rate, and not these.
  struct Rates {
    double value;
    double policy;
  };

  NeuralController(double discount, Rates rates, std::mt19937_64& random);

  // `state` with its action: a random one with chance `epsilon`.
  Point Act(Point state, double epsilon);

  // Trains all three networks once on each step of the last six episodes, in a random order
  // (9-3-3).
  void Learn(const std::vector<Transition>& episode);

 private:
  using State = Eigen::Vector4d;

  struct Example {
    State state;
    double force;
    State derivative;
    double value;
  };

  void ImprovePolicy(const State& state);

  double discount_;       // γ^Δt
  double reward_weight_;  // (γ^Δt - 1) / ln γ  (5-3-8)
  Rates rates_;
  std::mt19937_64& random_;
  Network<5, 4> identifier_;
  Network<4, 1> value_;
  Network<4, 1> policy_;
  std::deque<std::vector<Example>> episodes_;
};

}  // namespace qbound::papers
