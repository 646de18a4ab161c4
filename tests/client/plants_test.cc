#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "client/plants/rig.h"

namespace qbound::plants {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

Step StepOf(std::string_view name, const Vector& state, double action) {
  return Find(name)->step(state, Vector{action});
}

bool Contains(const v1::Range& range, double value, double slack = 0) {
  return range.min() - slack <= value && value <= range.max() + slack;
}

// The plant, with random points drawn from the box that its slopes are declared on.
Plant WithSlopes(std::string_view name) {
  Plant plant = *Find(name);
  plant.spec = plant.certifying_spec.value_or(plant.spec);
  return plant;
}

// Derivatives are extreme at the box's faces and corners, so half of the coordinates go there.
v1::Point PointNearFaces(const Plant& plant, Random& random) {
  v1::Point point = plant.RandomPoint(random);
  for (int i = 0; i < point.state_size(); ++i) {
    if (random() % 2) point.set_state(i, std::copysign(plant.spec.state(i).max(), point.state(i)));
  }
  if (random() % 2) point.set_action(0, std::copysign(plant.spec.action(0).max(), point.action(0)));
  return point;
}

void CheckSlopesAt(const Plant& plant, const v1::Point& point, int axis) {
  const v1::PlantSlopes& slopes = plant.spec.plant_slopes();
  v1::Point moved = point;
  double& coordinate =
      axis < point.state_size() ? moved.mutable_state()->at(axis) : moved.mutable_action()->at(0);
  const double step = -std::copysign(1e-6, coordinate);
  coordinate += step;
  const v1::Transition from = plant.Simulate(point);
  const v1::Transition to = plant.Simulate(moved);
  for (int i = 0; i < point.state_size(); ++i) {
    const double slope = std::remainder(to.next_state(i) - from.next_state(i), 2 * M_PI) / step;
    ASSERT_TRUE(Contains(slopes.next_state(i).by(axis), slope, 1e-8))
        << "state " << i << " by " << axis << ": " << slope;
  }
  if (from.terminated() || to.terminated()) return;
  ASSERT_TRUE(Contains(slopes.reward().by(axis), (to.reward() - from.reward()) / step, 1e-7));
  ASSERT_TRUE(Contains(slopes.reward_range(), from.reward()));
}

TEST(Plants, DeclaredSlopesContainFiniteDifferences) {
  for (const char* name : {"pendulum", "cart-pendulum"}) {
    SCOPED_TRACE(name);
    const Plant plant = WithSlopes(name);
    Random random(1);
    for (int trial = 0; trial < 20'000; ++trial) {
      const v1::Point point = PointNearFaces(plant, random);
      for (int axis = 0; axis <= point.state_size(); ++axis) {
        ASSERT_NO_FATAL_FAILURE(CheckSlopesAt(plant, point, axis));
      }
    }
  }
}

TEST(Plants, CartPendulumFallsWithinItsDeclaredFinalRewards) {
  const Plant plant = WithSlopes("cart-pendulum");
  Random random(2);
  for (int trial = 0; trial < 20'000; ++trial) {
    const v1::Point point = PointNearFaces(plant, random);
    Step step = {{point.state().begin(), point.state().end()}};
    while (!step.terminated) step = plant.step(step.next_state, Vector{point.action(0)});
    ASSERT_TRUE(Contains(plant.spec.state(0).above().final_reward(), step.reward)) << step.reward;
  }
}

TEST(Plants, StepsMatchValuesWorkedByHand) {
  const auto near = [](double value) { return DoubleNear(value, 1e-9); };
  EXPECT_THAT(StepOf("line", {0.95}, 1).next_state, ElementsAre(1));
  EXPECT_THAT(StepOf("slider", {0.5, 0.45}, 1).next_state, ElementsAre(near(0.545), 0.5));
  EXPECT_THAT(StepOf("cart", {0, 0, 0, 0}, 10).next_state,
              ElementsAre(0, near(-0.125), 0, near(0.125)));
  EXPECT_THAT(StepOf("pendulum", {M_PI / 2, 0}, 2).next_state,
              ElementsAre(near(M_PI / 2 + 0.0525), near(1.05)));
  EXPECT_THAT(StepOf("car-on-hill", {-0.5, 0}, 4).next_state,
              ElementsAre(near(-0.4982), near(0.12)));
  EXPECT_THAT(StepOf("puddle-world", {0.2, 0.6}, 1).reward, near(-2.1));
  EXPECT_TRUE(StepOf("puddle-world", {0.95, 0.9}, 1).terminated);
}

TEST(Plants, HeaterMatchesSmallEulerStepsAtAnyPeriod) {
  double heater = 22;
  double sensor = 22;
  for (int k = 0; k < 60'000; ++k) {
    sensor += 1e-3 * (heater - sensor) / 15;
    heater += 1e-3 * (22 + 0.72 * 80 - heater) / 150;
  }
  for (const int period : {1, 20}) {
    const Plant plant = Find("heater")->at_period(period);
    Rig rig(plant, {});
    Vector reading = rig.Reset(0);
    for (int time = 0; time < 60; time += period) reading = rig.Apply(Vector{80}).next_state;
    EXPECT_THAT(rig.state(), ElementsAre(DoubleNear(heater, 1e-3), DoubleNear(sensor, 1e-3)));
    EXPECT_THAT(reading, ElementsAre(DoubleNear(0.32 * std::round(sensor / 0.32), 1e-9)));
  }
}

TEST(Plants, ARigDelaysAndScalesActionsAndBlursOnlyWhatIsMeasured) {
  Rig rig(*Find("line"), {.gain = 2, .delay = 2, .noise = {0.01}});
  rig.Reset(0, {0});
  for (const auto& [action, x] : {std::pair(1.0, 0.0), {-0.5, 0}, {0, 0.2}, {0, 0.1}}) {
    const double measured = rig.Apply(Vector{action}).next_state[0];
    EXPECT_NEAR(rig.state()[0], x, 1e-12);
    EXPECT_NEAR(measured, x, 0.01);
    EXPECT_NE(measured, rig.state()[0]);
  }
}

TEST(Plants, StartsAreSeededAndInTheirBox) {
  for (const Plant& plant : All()) {
    Random first(3);
    Random second(3);
    const Vector start = plant.Start(first);
    EXPECT_EQ(start, plant.Start(second));
    ASSERT_EQ((plant.sense ? plant.sense(start) : start).size(), plant.spec.state_size());
    for (size_t i = 0; i < start.size(); ++i) EXPECT_TRUE(Contains(plant.starts[i], start[i]));
  }
  EXPECT_EQ(Find("no-such-plant"), nullptr);
}

}  // namespace
}  // namespace qbound::plants
