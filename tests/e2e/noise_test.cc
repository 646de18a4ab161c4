#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

// `line` with a disturbance of ±0.01, each as likely. Its Q* by value iteration on a grid that the
// disturbance and 201 actions map onto itself; their spacing leaves V* uncertain by under 0.01.
class DisturbedLine {
 public:
  DisturbedLine() : v_(2001) {
    for (int sweep = 0; sweep < 80; ++sweep) {
      Vector q(2201);
      for (int j = 0; j < 2201; ++j) q[j] = Q((j - 1100) * 0.001);
      for (int i = 0; i < 2001; ++i) v_[i] = *std::max_element(&q[i], &q[i] + 201);
    }
  }

  Interval operator()(const v1::Point& point) const {
    const double q = Q(point.state(0) + 0.1 * point.action(0));
    return Interval{q, q}.Widened(0.01);
  }

 private:
  double Q(double aim) const {
    double sum = 0;
    for (const double chance : {-0.01, 0.01}) {
      const double next = std::clamp(aim + chance, -1.0, 1.0);
      sum += -std::abs(next) + 0.8 * v_[std::lround((next + 1) * 1000)];
    }
    return sum / 2;
  }

  Vector v_;
};

class Noise : public Session {
 protected:
  double Either(double size) { return random_() % 2 == 0 ? size : -size; }

  Simulator Line(double disturbance, double sensor_noise) {
    return [=, this](const v1::Point& point) {
      const double next =
          std::clamp(point.state(0) + 0.1 * point.action(0) + Either(disturbance), -1.0, 1.0);
      v1::Transition step;
      step.add_state(point.state(0) + Either(sensor_noise));
      step.add_action(point.action(0));
      step.set_reward(-std::abs(next));
      step.add_next_state(next + Either(sensor_noise));
      return step;
    };
  }

  // Both kinds of declaration for `line`.
  static std::array<v1::Spec, 2> Declarations(double disturbance, double sensor_noise) {
    v1::Spec by_value = Builtin("line").spec;
    by_value.mutable_state(0)->set_disturbance(disturbance);
    by_value.mutable_state(0)->set_sensor_noise(sensor_noise);
    by_value.set_reward_noise(disturbance);
    v1::Spec by_plant = by_value;
    by_plant.mutable_state(0)->mutable_below()->set_kind(v1::Edge::KIND_CLIPS);
    by_plant.mutable_state(0)->mutable_above()->set_kind(v1::Edge::KIND_CLIPS);
    *by_plant.mutable_plant_slopes() = Text{R"(
      next_state { by { min: 0 max: 1 } by { min: 0 max: 0.1 } }
      reward { by { min: -1 max: 1 } by { min: -0.1 max: 0.1 } } reward_range { min: -1 max: 0 })"};
    return {by_value, by_plant};
  }

  void ExpectSound(double disturbance, double sensor_noise, const Truth& truth) {
    for (const v1::Spec& spec : Declarations(disturbance, sensor_noise)) {
      SCOPED_TRACE(spec.assumption_case());
      Create(spec.has_value_slopes() ? "value" : "plant", spec);
      const Points points = RandomPoints(spec, 6000, random_);
      Feed(points, Line(disturbance, sensor_noise));
      const v1::Store store = Feed(points, Line(disturbance, sensor_noise));
      const Points probes = RandomPoints(spec, 20'000, random_);
      Points seen = probes;
      for (v1::Point& point : seen) point.set_state(0, point.state(0) + Either(sensor_noise));
      EXPECT_EQ(Misses(probes, truth, seen), 0);
      EXPECT_GT(store.noise_width(), 0.1);
      EXPECT_LT(store.average_width(), store.noise_width() + 0.6);
      EXPECT_FALSE(Must(client_.Forecast(Request("width: 0.05"))).has_more_transitions());
    }
  }
};

TEST_F(Noise, ADeclaredDisturbanceLeavesTheExpectedValueInside) {
  ExpectSound(0.01, 0, DisturbedLine());
}

TEST_F(Noise, DeclaredSensorNoiseLeavesTheTrueValueInside) { ExpectSound(0, 0.01, LineTruth); }

TEST_F(Noise, UndeclaredNoiseIsFoundFromOneRepeatAndItsSizeIsNamed) {
  for (const v1::Spec& spec : Declarations(0, 0)) {
    Create(spec.has_value_slopes() ? "value" : "plant", spec);
    Must(Submit({Text{"state: 0.5 action: 1 reward: -0.6 next_state: 0.6"},
                 Text{"state: -0.5 action: 1 reward: -0.4 next_state: -0.4"},
                 Text{"state: 0.5 action: 1 reward: -0.6 next_state: 0.602"}}));
    const v1::Refutation refutation = Settle().refutation();
    EXPECT_THAT(refutation.positions(), ::testing::UnorderedElementsAre(0, 2));
    EXPECT_THAT(refutation.reason(), ::testing::HasSubstr("equal inputs"));
    EXPECT_NEAR(refutation.with_noise().state(0).disturbance(), 0.001, 0.00003);
    Update(refutation.with_noise());
    EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
  }
}

TEST_F(Noise, RepeatsAreComparedWithEachOtherAndNotOnlyWithTheFirst) {
  Create("line", Declarations(0.01, 0)[0]);
  for (const char* next : {"0.6", "0.615", "0.585"}) {
    EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
    Must(Submit({Text{std::string("state: 0.5 action: 1 reward: -0.6 next_state: ") + next}}));
  }
  EXPECT_THAT(Settle().refutation().positions(), ::testing::UnorderedElementsAre(1, 2));
}

TEST_F(Noise, AnEndingThatChanceMayDecideNeedsADeclaredEdge) {
  Create("line", Declarations(0.01, 0)[0]);
  Must(Submit({Text{"state: 0.5 action: 1 reward: -0.6 next_state: 0.6 terminated: true"}}));
  EXPECT_THAT(Settle().refutation().reason(), ::testing::HasSubstr("KIND_ENDS"));
}

}  // namespace
}  // namespace qbound::testing
