// Declared rewards and their parameters, past values, windows and envelopes.
#include <gtest/gtest.h>

#include <cmath>

#include "server/expression/expression.h"
#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

std::vector<QbInstruction> Program(const std::string& text, const std::vector<std::string>& names) {
  return Expression::Parse(text, names).value().program();
}

// Random steps of a plant with one state and one action, both within +-1.
void AddRandomSteps(Estimator& estimator, int count, double (*next)(double x, double a)) {
  SplitMix random(count);
  for (int n = 0; n < count; ++n) {
    Transition t{.from = {random.Signed(), random.Signed()}};
    t.to[0] = next(t.from[0], t.from[1]);
    t.reward = -std::abs(t.to[0]);
    estimator.Add({&t, 1});
  }
  Settle(estimator);
}

const Space kUnitSquare{{Continuous(-1, 1), Continuous(-1, 1)}, 1};

TEST(Parameters, OneModelHoldsEverySetPointOfACurvedPlant) {
  Space space = kUnitSquare;
  space.parameters = {Continuous(-0.8, 0.8)};
  Estimator estimator(space, 0.9, kAmpleBudget,
                      {Program("-abs(next - goal)", {"x", "goal", "a", "next", "terminated"})});
  const auto next = [](double x, double a) { return x + 0.1 * (a - x * x * x); };
  AddRandomSteps(estimator, 300, next);
  for (const double goal : {-0.8, -0.33, 0.0, 0.5}) {
    Point point{0.9, 0, goal};
    for (int step = 0; step < 100; ++step) {
      point = estimator.Publish()->Best(point, {space.box()});
      point[0] = next(point[0], point[1]);
    }
    EXPECT_NEAR(point[0], goal, 0.01);
    EXPECT_EQ(point[2], goal);
    EXPECT_GT(estimator.Publish()->Coverage(point), 0.9);
  }
}

TEST(Parameters, TheRewardSeesTheValuesOfDiscreteAxes) {
  Axis gear = Discrete(3);
  gear.values = {-4, 0.5, 7};
  const Space space{{Discrete(2), gear}, 1, {gear}};
  Estimator estimator(space, 0, kAmpleBudget,
                      {Program("-abs(a - wanted)", {"x", "wanted", "a", "next", "terminated"})});
  const Transition only{.reward = -4.5};
  estimator.Add({&only, 1});
  Settle(estimator);
  for (const double wanted : {0, 1, 2}) {
    EXPECT_EQ(estimator.Publish()->Best({0, 0, wanted}, {space.box()})[1], wanted);
    EXPECT_NEAR(estimator.Publish()->Q({0, 0, wanted}), -4 - gear.Decode(wanted), 1e-9);
  }
}

TEST(Window, FollowsAPlantWhoseActionIsReversed) {
  for (const uint64_t window : {0, 30, 300}) {
    Estimator estimator(kUnitSquare, 0.8, kAmpleBudget, {.window = window});
    for (const int count : {1900, 100}) {
      AddRandomSteps(estimator, count, [](double x, double a) { return 0.9 * x + 0.1 * a; });
    }
    EXPECT_LT(estimator.prediction_error().value_or(1), 0.01);
    AddRandomSteps(estimator, 501, [](double x, double a) { return 0.9 * x - 0.1 * a; });
    EXPECT_GT(estimator.prediction_error().value_or(0), 1);
    if (window == 0) continue;
    EXPECT_NEAR(estimator.Publish()->Predict({0, 1}).value_or(Prediction{}).next[0], -0.1, 0.02);
    EXPECT_GT(estimator.Publish()->Best({0.5}, {kUnitSquare.box()})[1], 0.5);
  }
}

TEST(Window, ATableForgetsToo) {
  const Space space{{Discrete(1), Discrete(2)}, 1};
  Estimator estimator(space, 0, kAmpleBudget, {.window = 100});
  for (int n = 0; n < 5200; ++n) {
    const Transition t{.from = {0, n % 2 * 1.0}, .reward = (n % 2 == 0) == (n < 5000) ? 1.0 : 0.0};
    estimator.Add({&t, 1});
  }
  Settle(estimator);
  EXPECT_NEAR(estimator.Publish()->Q({0, 1}), 1, 1e-3);
}

TEST(Past, ADelayedPendulumSwingsUp) {
  TestPlant plant = Pendulum();
  Axis pending = plant.space.axes[2];
  pending.previous = 3;
  plant.space.axes.insert(plant.space.axes.begin() + plant.space.states++, pending);
  plant.starts.push_back({0, 0});
  plant.step = [prompt = plant.step](Transition& t, SplitMix& random) {
    prompt(t, random);
    t.to[2] = t.from[3];
  };
  Trainer trainer(plant, 1);
  trainer.TrainTo(600);
  const Score score = Evaluate(plant, *trainer.estimator().Publish());
  EXPECT_GE(score.mean_return, -200);
  EXPECT_LE(score.mean_final_size[0], 0.01);
}

TEST(Envelope, ExplorationKeepsToIt) {
  const auto departures = [](Interval envelope) {
    TestPlant plant = Masses(1);
    plant.starts.assign(2, {-0.1, 0.1});
    plant.space.axes[0].envelope = envelope;
    int steps = 0;
    int outside = 0;
    plant.step = [&, step = plant.step](Transition& t, SplitMix& random) {
      step(t, random);
      t.reward = 0;
      outside += ++steps > 100 && std::abs(t.to[0]) > 0.5001;
    };
    Trainer(plant, 1).TrainTo(1000);
    return outside;
  };
  EXPECT_GT(departures(kEverything), 100);
  EXPECT_EQ(departures({-0.5, 0.5}), 0);
}

TEST(Shrink, FitsTheLimitAndStillControls) {
  const TestPlant plant = Pendulum();
  Trainer trainer(plant, 1);
  trainer.TrainTo(1000, 100);
  const auto whole = trainer.estimator().Publish();
  const auto small = whole->Shrink(8000);
  ASSERT_NE(small, nullptr);
  EXPECT_GT(whole->image().size(), 30'000);
  EXPECT_LE(small->image().size(), 8000);
  EXPECT_GE(small->image().size(), 7000);
  EXPECT_GE(Evaluate(plant, *small).mean_return, -170);
  EXPECT_EQ(whole->Shrink(500), nullptr);
}

}  // namespace
}  // namespace qbound::testing
