#pragma once

#include "tests/e2e/session.h"

namespace qbound::testing {

// A random plant whose Q* is found by brute force: by trying every sequence of its discrete action.
//
// Its state is x, which may be unstable and has edges of any kind; y, an angle or a lag; and a
// discrete mode. Its actions are a discrete push on x, and a continuous u whose best value is
// known.
class BranchingPlant {
 public:
  struct Features {
    bool cliffs = false;  // x is unstable and its edges may end the episode or be open
    bool noise = false;
  };

  BranchingPlant(int seed, Features features);

  // With `share` of the true slopes.
  v1::Spec WithPlantSlopes(double share = 1) const;
  // Only without cliffs.
  v1::Spec WithValueSlopes() const;

  v1::Transition Simulate(const v1::Point& point, Random& random) const;
  // As the plant's sensors report it.
  v1::Point Sense(v1::Point point, Random& random) const;
  Interval Truth(const v1::Point& point) const;

 private:
  struct State {
    double x;
    double y;
    int mode;
  };
  using Jacobian = std::array<std::array<Interval, 3>, 3>;  // x', y', reward by x, y, u

  v1::Spec Axes() const;
  Jacobian Slopes() const;
  State Next(State state, int push, double u, double chance) const;
  std::optional<double> FinalReward(const State& next) const;
  double Reward(State state, int push, double u) const;
  Interval Q(State state, int push, double u, int depth) const;
  Interval V(State state, int depth) const;

  bool angle_;
  double discount_, growth_, coupling_, weight_;
  double sensor_noise_ = 0, disturbance_ = 0, reward_noise_ = 0;
  std::array<v1::Edge::Kind, 2> edges_{v1::Edge::KIND_CLIPS, v1::Edge::KIND_CLIPS};
  std::array<double, 2> final_rewards_{};
  std::array<std::array<double, 2>, 2> pushes_{}, bonuses_{};  // by mode and push
  std::array<std::array<int, 2>, 2> next_modes_{};
};

}  // namespace qbound::testing
