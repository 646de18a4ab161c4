#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/e2e/branching_plant.h"

namespace qbound::testing {
namespace {

using PlantSlopes = Session;

class RandomPlants : public Session, public ::testing::WithParamInterface<int> {};

// Four shards of nine plants make a million checks.
TEST_P(RandomPlants, StayInsideTheirBoundsAcrossCliffsAndNoise) {
  for (int seed = 9 * GetParam(); seed < 9 * (GetParam() + 1); ++seed) {
    SCOPED_TRACE(seed);
    const BranchingPlant plant(seed, {.cliffs = true, .noise = seed >= 18});
    const v1::Spec spec = plant.WithPlantSlopes();
    const Simulator simulate = [&](const auto& point) { return plant.Simulate(point, random_); };
    const double before = Create(absl::StrCat("plant", seed), spec).average_width();
    Feed(RandomPoints(spec, 4000, random_), simulate);
    EXPECT_LT(Train(12'000, 4000, simulate).average_width(), before / 5);
    Points points = RandomPoints(spec, 28'000, random_);
    for (int k = 0; k < 4000; ++k) points[k].clear_action();
    Points seen;
    for (const v1::Point& point : points) seen.push_back(plant.Sense(point, random_));
    EXPECT_EQ(Misses(points, [&](const auto& point) { return plant.Truth(point); }, seen), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Shard, RandomPlants, ::testing::Range(0, 4));

TEST_F(PlantSlopes, HalvedSlopesMissTheTruthUntilMoreDataRefuteThem) {
  int misses = 0;
  for (int seed = 0; seed < 6; ++seed) {
    const BranchingPlant plant(seed, {.cliffs = true});
    const v1::Spec spec = plant.WithPlantSlopes(0.5);
    const Simulator simulate = [&](const auto& point) { return plant.Simulate(point, random_); };
    Create(absl::StrCat("plant", seed), spec);
    // One transition has no other to conflict with.
    ASSERT_EQ(Feed({PointOf({0.1, 0, 0.1}, {0, 0})}, simulate).guarantee(),
              v1::GUARANTEE_CERTIFIED);
    for (const double mode : {0.1, -3.0}) {
      for (const double push : {0, 1}) Feed({PointOf({0.1, 0, mode}, {push, 0})}, simulate);
    }
    misses +=
        Misses(RandomPoints(spec, 5000, random_), [&](const auto& p) { return plant.Truth(p); });
    EXPECT_EQ(Feed(RandomPoints(spec, 200, random_), simulate).guarantee(), v1::GUARANTEE_REFUTED);
  }
  EXPECT_GT(misses, 0);
}

Points StartsOf(const plants::Plant& plant, int count, Random& random) {
  Points points(count);
  for (v1::Point& point : points) point = PointOf(plant.Start(random), {});
  return points;
}

TEST_F(PlantSlopes, ThePendulumsStartsNarrowAroundTheirKnownMeanValue) {
  const plants::Plant& pendulum = Builtin("pendulum");
  Create("pendulum", pendulum.spec);
  for (int total = 0, batch = 1000; total < 100'000;
       total += batch, batch = std::max(1000, total / 3)) {
    Feed(Suggest(batch, pendulum.starts), SimulatorOf("pendulum"));
  }
  Interval mean;
  const Points starts = StartsOf(pendulum, 20'000, random_);
  const v1::EvaluateResponse reply = Evaluate(starts);
  for (const v1::Value& value : reply.values()) {
    mean = mean + Interval{value.lower() / 20'000, value.upper() / 20'000};
  }
  EXPECT_TRUE(mean.Contains(-73.0));
  EXPECT_LT(mean.width(), 40);

  // A snapshot holds the same cells.
  server_.Restart();
  EXPECT_NEAR(MeanWidth(starts), mean.width(), 1e-9);
}

TEST_F(PlantSlopes, OnLineTransitionsTightenTheBounds) {
  const plants::Plant& pendulum = Builtin("pendulum");
  const double before = Create("pendulum", pendulum.spec).average_width();
  std::vector<v1::Transition> steps;
  for (int episode = 0; episode < 100; ++episode) {
    Vector state = pendulum.Start(random_);
    for (int k = 0; k < 200; ++k) {
      steps.push_back(pendulum.Simulate(state, Vector{Uniform(random_, -2, 2)}));
      state.assign(steps.back().next_state().begin(), steps.back().next_state().end());
    }
  }
  Must(Submit(steps));
  Settle();
  EXPECT_LT(MeanWidth(StartsOf(pendulum, 500, random_)), before / 2);
}

TEST_F(PlantSlopes, ALatticeInOrderIsAsGoodAsRandomPoints) {
  const plants::Plant& pendulum = Builtin("pendulum");
  const Points starts = StartsOf(pendulum, 1000, random_);
  Points lattice;
  for (int i = 0; i < 80; ++i) {
    for (int j = 0; j < 80; ++j) {
      for (int k = 0; k < 5; ++k)
        lattice.push_back(PointOf({-3.1 + 0.0785 * i, -7.9 + 0.2 * j}, {k - 2.0}));
    }
  }
  Create("random", pendulum.spec);
  Feed(RandomPoints(pendulum.spec, 32'000, random_), SimulatorOf("pendulum"));
  const double random = MeanWidth(starts);
  Create("lattice", pendulum.spec);
  Feed(lattice, SimulatorOf("pendulum"));
  EXPECT_LT(MeanWidth(starts), 1.1 * random);
}

TEST_F(PlantSlopes, APendulumThatRoundsToFloatIsNotRefuted) {
  const v1::Spec& spec = Builtin("pendulum").spec;
  Create("pendulum", spec);
  const auto observe = [](google::protobuf::RepeatedField<double>& state) {
    state[0] = std::atan2(double{static_cast<float>(std::sin(state[0]))},
                          double{static_cast<float>(std::cos(state[0]))});
    state[1] = static_cast<float>(state[1]);
  };
  Points points = RandomPoints(spec, 5000, random_);
  // Pairs that differ in the torque alone, where the declared slope of 0.15 is exact.
  for (int k = 1; k < 5000; k += 2) *points[k].mutable_state() = points[k - 1].state();
  const v1::Store store = Feed(points, [&](const v1::Point& point) {
    v1::Transition step = Builtin("pendulum").Simulate(point);
    observe(*step.mutable_state());
    observe(*step.mutable_next_state());
    step.set_action(0, static_cast<float>(step.action(0)));
    step.set_reward(static_cast<float>(step.reward()));
    return step;
  });
  EXPECT_EQ(store.guarantee(), v1::GUARANTEE_CERTIFIED) << store.refutation().reason();
}

TEST_F(PlantSlopes, AnEnclosureSeveralTurnsAwayIsStillFound) {
  const v1::Spec spec = Text{R"(
    state { min: 0 max: 1 periodic: true } action { values: 0 } discount: 0.2
    plant_slopes { next_state { by { min: 40 max: 40 } by {} } reward_range { min: -1 max: 1 }
                   reward { by { min: -6.3 max: 6.3 } by {} } })"};
  const auto reward = [](double x) { return std::sin(2 * std::numbers::pi * x); };
  Create("steep", spec);
  Feed(RandomPoints(spec, 8, random_), [&](const v1::Point& point) {
    return Text{absl::StrFormat("state: %.17g action: 0 reward: %.17g next_state: %.17g",
                                point.state(0), reward(point.state(0)), 40 * point.state(0))};
  });
  const Truth sum = [&](const v1::Point& point) {
    double value = 0;
    for (int k = 0; k < 6; ++k)
      value += std::pow(0.2, k) * reward(std::pow(40, k) * point.state(0));
    return Interval{value, value}.Widened(1e-4);
  };
  const Points points = RandomPoints(spec, 2000, random_);
  EXPECT_EQ(Misses(points, sum), 0);
  EXPECT_LT(MeanWidth(points), 1.5);
}

TEST_F(PlantSlopes, AtDiscountOneTheBoundsFindTheStepsToTheGoal) {
  const v1::Spec spec = Text{R"(
    state { min: 0 max: 1 below { kind: KIND_CLIPS }
            above { kind: KIND_ENDS final_reward { min: -1 max: -1 } } }
    action { min: -0.1 max: 0.1 } discount: 1
    plant_slopes { next_state { by { min: 0 max: 1 } by { min: 0 max: 1 } }
                   reward { by { min: 0 max: 0 } by { min: 0 max: 0 } }
                   reward_range { min: -1 max: -1 } value { min: -100 max: 0 } })"};
  Create("walk", spec);
  Train(6000, 500, [](const v1::Point& point) {
    v1::Transition step = Text{"reward: -1"};
    *step.mutable_state() = point.state();
    *step.mutable_action() = point.action();
    step.add_next_state(std::max(0.0, point.state(0) + point.action(0)));
    step.set_terminated(step.next_state(0) > 1);
    return step;
  });
  const Points states = WithoutActions(RandomPoints(spec, 2000, random_));
  const Truth steps_left = [](const v1::Point& point) {
    const double steps = std::floor((1 - point.state(0)) / 0.1) + 1;
    return Interval{-steps, -steps};
  };
  EXPECT_EQ(Misses(states, steps_left), 0);
  EXPECT_LT(MeanWidth(states), 1);
}

}  // namespace
}  // namespace qbound::testing
