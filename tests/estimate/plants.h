// Simulators in the learner's own vocabulary, and the loop that trains on them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/estimate/estimator.h"
#include "server/estimate/random.h"

namespace qbound::testing {

inline constexpr size_t kAmpleBudget = size_t{256} << 20;

Axis Continuous(double lo = -kInfinity, double hi = kInfinity);
Axis Angle();
Axis Discrete(int count);

struct TestPlant {
  Space space;
  double discount = 0.99;
  int episode_steps = 200;
  std::vector<Interval> starts;
  // Fills in what follows `from`.
  std::function<void(Transition&, SplitMix&)> step;

  Point Start(SplitMix& random) const;
  Transition Step(const Point& from, SplitMix& random) const;
};

// Gymnasium's classic control tasks, with angles in place of their sines and cosines.
TestPlant Pendulum();
TestPlant CartPole();
TestPlant MountainCar();
TestPlant MountainCarContinuous();
TestPlant Acrobot();

// The thesis's.
TestPlant CartPendulum();

// Plants of other kinds, in other_plants.cc.
TestPlant NoisyPendulum();    // jolted at every step, with a noisy reward
TestPlant Unicycle();         // two actions; drives into a disc
TestPlant Quadrotor();        // six states and two actions; hovers or crashes
TestPlant PuddleWorld();      // Cho's, undiscounted
TestPlant CarOnHill();        // Cho's, undiscounted
TestPlant Gearbox();          // a discrete state, and a discrete and a continuous action
TestPlant Masses(int count);  // double integrators with quadratic cost and no ranges

void Settle(Estimator& estimator);

// Explores a plant from resets.
class Trainer {
 public:
  Trainer(TestPlant plant, uint64_t seed);

  // Goes on until there are so many transitions in all, and settles.
  void TrainTo(int transitions, int settle_every = 1);

  Estimator& estimator() { return estimator_; }

 private:
  TestPlant plant_;
  SplitMix random_;
  Estimator estimator_;
  Point state_;
  int age_ = 0;
  int taken_ = 0;
};

struct Score {
  double mean_return = 0;  // undiscounted
  int terminations = 0;
  Point mean_final_size{};  // of each coordinate, on the last step
};

Score Evaluate(const TestPlant& plant, const std::function<Point(const Point&)>& policy,
               int episodes = 20);
Score Evaluate(const TestPlant& plant, const Estimate& estimate, int episodes = 20);

}  // namespace qbound::testing
