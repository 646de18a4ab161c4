// On-line control from resets, with one set of defaults.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

// The run with the median return of three.
Score MedianScore(const TestPlant& plant, int transitions, int settle_every = 1) {
  std::vector<Score> scores;
  for (const uint64_t seed : {1, 2, 3}) {
    Trainer trainer(plant, seed);
    trainer.TrainTo(transitions, settle_every);
    scores.push_back(Evaluate(plant, *trainer.estimator().Publish()));
  }
  std::ranges::sort(scores, {}, &Score::mean_return);
  return scores[1];
}

TEST(Control, BalancesAndCentresTheCartAndPendulum) {
  const Score score = MedianScore(CartPendulum(), 500);
  EXPECT_EQ(score.terminations, 0);
  EXPECT_LE(score.mean_final_size[2], 0.1);
  EXPECT_LE(score.mean_final_size[4], 0.1) << "the force should come to rest, not chatter";
}

TEST(Control, Pendulum) { EXPECT_GE(MedianScore(Pendulum(), 300).mean_return, -200); }

TEST(Control, CartPole) { EXPECT_GE(MedianScore(CartPole(), 300).mean_return, 475); }

TEST(Control, MountainCar) { EXPECT_GE(MedianScore(MountainCar(), 1000).mean_return, -110); }

TEST(Control, MountainCarWithAStaleView) {
  EXPECT_GE(MedianScore(MountainCar(), 1000, 100).mean_return, -110);
}

TEST(Control, MountainCarContinuous) {
  EXPECT_GE(MedianScore(MountainCarContinuous(), 1000).mean_return, 90);
}

TEST(Control, SetsOutEvenIfWaitingIsFree) {
  TestPlant plant = MountainCarContinuous();
  plant.discount = 1;
  EXPECT_GE(MedianScore(plant, 3000).mean_return, 97);
}

TEST(Control, Acrobot) { EXPECT_GE(MedianScore(Acrobot(), 2000).mean_return, -100); }

TEST(Control, CopesWithNoise) { EXPECT_GE(MedianScore(NoisyPendulum(), 500).mean_return, -200); }

TEST(Control, FindsASmallGoalWithTwoActions) {
  // The disc is about 25 steps away in a straight line.
  EXPECT_GE(MedianScore(Unicycle(), 2000).mean_return, -35);
}

TEST(Control, HoversWithSixStates) {
  const Score score = MedianScore(Quadrotor(), 1000);
  EXPECT_EQ(score.terminations, 0);
  EXPECT_LE(score.mean_final_size[0] + score.mean_final_size[1], 0.05);
}

TEST(Control, ShiftsGearsWithMixedAxes) {
  EXPECT_NEAR(MedianScore(Gearbox(), 1000).mean_final_size[0], 23, 0.5);
}

TEST(Control, SolvesChosUndiscountedProblems) {
  EXPECT_EQ(MedianScore(CarOnHill(), 1000).terminations, 20);
  // A step through the middle of a puddle costs 4.
  const Score puddles = MedianScore(PuddleWorld(), 2000);
  EXPECT_GE(puddles.mean_return, -1.6);
  EXPECT_EQ(puddles.terminations, 20);
}

}  // namespace
}  // namespace qbound::testing
