// The learner's contract: limits, snapshots, budgets and hostile numbers.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

void ExpectSaneAnswers(const Space& space, const Estimate& estimate) {
  for (const double x : {0.0, 1e-320, 0.5, -1e308, DBL_MAX}) {
    Point state;
    state.fill(x);
    for (const Point& point :
         {estimate.Best(state, {space.box()}), estimate.Explore(state, {space.box()}, 7)}) {
      for (int i = space.states; i < space.size(); ++i) {
        EXPECT_TRUE(space.axes[i].range.Contains(point[i])) << point[i];
      }
      EXPECT_TRUE(std::isfinite(estimate.Q(point)));
    }
    EXPECT_TRUE(std::isfinite(estimate.V(state)));
    EXPECT_TRUE((Interval{0, 1}.Contains(estimate.Coverage(state))));
  }
}

TEST(Estimator, IsEmptyUntilOneTransitionIsSettled) {
  Trainer trainer(Pendulum(), 1);
  EXPECT_TRUE(trainer.estimator().Publish()->empty());
  ExpectSaneAnswers(Pendulum().space, *trainer.estimator().Publish());
  trainer.TrainTo(1);
  EXPECT_FALSE(trainer.estimator().Publish()->empty());
  EXPECT_EQ(trainer.estimator().Publish(), trainer.estimator().Publish());
  ExpectSaneAnswers(Pendulum().space, *trainer.estimator().Publish());
}

TEST(Estimator, KeepsToTheLimitsAndKnowsItsCoverage) {
  const TestPlant plant = Masses(1);
  Trainer trainer(plant, 1);
  trainer.TrainTo(300);
  const auto estimate = trainer.estimator().Publish();
  const Point state{0.8, 0};
  ActionLimits limits{plant.space.box()};
  const double unlimited = estimate->Best(state, limits)[2];
  EXPECT_LT(unlimited, -1);
  limits.allowed = [](const Point&) { return false; };
  EXPECT_EQ(estimate->Best(state, limits)[2], unlimited);
  limits.allowed = [](const Point& point) { return point[2] >= 1; };
  EXPECT_NEAR(estimate->Best(state, limits)[2], 1.1, 0.1001);
  for (uint64_t seed = 0; seed < 100; ++seed)
    EXPECT_GE(estimate->Explore(state, limits, seed)[2], 1);
  limits = {plant.space.box()};
  limits.box[2] = {0.3, 0.3};
  EXPECT_EQ(estimate->Best(state, limits)[2], 0.3);
  EXPECT_EQ(estimate->Explore(state, limits, 1)[2], 0.3);

  EXPECT_GT(estimate->Coverage({0, 0}), 0.5);
  EXPECT_EQ(estimate->Coverage({1000, 0}), 0);
}

TestPlant Ring() {
  return {.space = {{Discrete(30), Discrete(2)}, 1},
          .starts = {{0, 0}},
          .step = [](Transition& t, SplitMix&) {
            t.to[0] = t.from[1] == 1 ? t.from[0] + 1 : 0;  // any other action loses all progress
            t.terminated = t.to[0] == 12;
            t.reward = t.terminated ? 1 : 0;
          }};
}

TEST(Estimator, ExploresADiscreteChainToItsEnd) {
  Trainer trainer(Ring(), 1);
  trainer.TrainTo(500);
  EXPECT_NEAR(trainer.estimator().Publish()->V({0}), std::pow(0.99, 11), 1e-8);
}

std::string Snapshot(const Estimator& estimator) {
  ArchiveWriter archive;
  estimator.Save(archive);
  return std::move(archive).Finish();
}

TEST(Estimator, GoesOnFromASnapshotBitForBit) {
  for (const TestPlant& plant : {CartPendulum(), Ring()}) {
    Trainer trainer(plant, 1);
    trainer.TrainTo(100);
    const std::string bytes = Snapshot(trainer.estimator());
    Estimator restored(plant.space, plant.discount, kAmpleBudget);
    ArchiveReader archive(bytes);
    ASSERT_TRUE(restored.Load(archive));
    SplitMix random(5);
    std::vector<Transition> more(50);
    for (Transition& t : more) t = plant.Step(plant.Start(random), random);
    for (Estimator* estimator : {&trainer.estimator(), &restored}) {
      estimator->Add(more);
      Settle(*estimator);
    }
    EXPECT_TRUE(Snapshot(restored) == Snapshot(trainer.estimator()));
  }
}

TEST(Estimator, RefusesOrSurvivesADamagedSnapshot) {
  for (const TestPlant& plant : {Pendulum(), Ring()}) {
    Trainer trainer(plant, 1);
    trainer.TrainTo(20);
    SplitMix random(1);
    int refused = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::string bytes = Snapshot(trainer.estimator());
      bytes[static_cast<size_t>(random.Uniform() * bytes.size())] ^= 0x7f;
      Estimator restored(plant.space, plant.discount, kAmpleBudget);
      ArchiveReader archive(bytes);
      if (restored.Load(archive)) {
        ExpectSaneAnswers(plant.space, *restored.Publish());
      } else {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

TEST(Estimator, StaysWithinASmallBudget) {
  constexpr size_t kBudget = 1 << 20;
  const TestPlant plant = Pendulum();
  Estimator estimator(plant.space, plant.discount, kBudget);
  SplitMix random(1);
  for (int n = 0; n < 100'000; ++n) {
    const Transition t =
        plant.Step({3.14 * random.Signed(), 8 * random.Signed(), 2 * random.Signed()}, random);
    estimator.Add({&t, 1});
    while (estimator.Work()) ASSERT_LE(estimator.memory_bytes(), kBudget);
  }
  EXPECT_TRUE(estimator.at_budget());
  EXPECT_GE(Evaluate(plant, *estimator.Publish()).mean_return, -200);
}

TEST(Estimator, TakesAMillionIdenticalTransitions) {
  const Space space{{Continuous(), Continuous(-1, 1)}, 1};
  Estimator estimator(space, 0.5, kAmpleBudget);
  const std::vector<Transition> batch(1000, {.from = {3, 0.5}, .to = {3}, .reward = 2});
  for (int n = 0; n < 1000; ++n) {
    estimator.Add(batch);
    Settle(estimator);
  }
  EXPECT_NEAR(estimator.Publish()->V({3}), 4, 1e-3);
  ExpectSaneAnswers(space, *estimator.Publish());
}

TEST(Estimator, GivesFiniteAnswersForExtremeNumbers) {
  const std::vector<Axis> axes{Continuous(),
                               Continuous(-1e308, 1e308),
                               Continuous(0, 1e-12),
                               Continuous(0, 1e-310),
                               Angle(),
                               Discrete(1),
                               Discrete(300)};
  const std::vector<double> sizes{0, 1e-320, 1e-12, 1, 1e308};
  SplitMix random(1);
  const auto pick = [&](const auto& from, int first = 0) {
    return from[first + static_cast<size_t>(random.Uniform() * (from.size() - first))];
  };
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    const Space space{{pick(axes), pick(axes), pick(axes, 1)}, 2};
    const std::vector<double> size{pick(sizes), pick(sizes)};
    const auto draw = [&](int i) {
      const Axis& axis = space.axes[i];
      const double x = pick(size) * random.Signed();
      if (axis.discrete()) return std::floor(random.Uniform() * axis.values.size());
      return i == 2 || axis.periodic() ? axis.range.Clamp(x) : x;
    };
    Estimator estimator(space, pick(std::vector{0.0, 0.9, 1.0}), kAmpleBudget);
    for (int n = 0; n < 60; ++n) {
      const Transition t{{draw(0), draw(1), draw(2)},
                         {draw(0), draw(1)},
                         pick(size) * random.Signed(),
                         trial % 4 == 0 ? pick(std::vector{1e-300, 1e300}) : 1,
                         random.Uniform() < 0.2};
      estimator.Add({&t, 1});
      if (n % 29 == 0) Settle(estimator);
    }
    ASSERT_FALSE(estimator.Publish()->empty());
    ExpectSaneAnswers(space, *estimator.Publish());
  }
}

}  // namespace
}  // namespace qbound::testing
