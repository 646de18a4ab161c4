#include "absl/strings/str_format.h"
#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

constexpr std::array kPolicies{v1::POLICY_UNSPECIFIED, v1::POLICY_EXPLORE,  v1::POLICY_LOWER,
                               v1::POLICY_UPPER,       v1::POLICY_MIDPOINT, v1::POLICY_WIDEST};

class Policy : public Session {
 protected:
  void TrainLine(int transitions) {
    Create("line", Builtin("line").spec);
    Train(transitions, transitions / 5, SimulatorOf("line"));
  }

  static double Regret(double x, double a) {
    return LineTruth(PointOf({x}, {})).middle() - LineTruth(PointOf({x}, {a})).middle();
  }
};

TEST_F(Policy, OnlyExplorationAnswersWithoutData) {
  Create("line", Builtin("line").spec);
  for (const v1::Policy policy : kPolicies) {
    if (policy == v1::POLICY_EXPLORE) continue;
    EXPECT_THAT(Act({0}, policy), FailsWith(absl::StatusCode::kFailedPrecondition, "no data"));
  }
  const v1::ActResponse reply = Must(Act({0}, v1::POLICY_EXPLORE));
  EXPECT_LE(std::abs(reply.action(0)), 1);
  EXPECT_EQ(reply.coverage(), 0);
  EXPECT_FALSE(reply.value().has_estimate());
}

TEST_F(Policy, WithoutSlopesTheEstimateActsAlone) {
  v1::Spec spec = Builtin("line").spec;
  spec.clear_value_slopes();
  Create("line", spec);
  Train(300, 100, SimulatorOf("line"));
  const v1::ActResponse reply = Must(Act({0.5}, v1::POLICY_UNSPECIFIED));
  EXPECT_EQ(reply.guarantee(), v1::GUARANTEE_NONE);
  EXPECT_FALSE(reply.value().has_lower() || reply.has_regret_bound());
  EXPECT_LT(Regret(0.5, reply.action(0)), 0.02);
  EXPECT_THAT(Act({0.5}, v1::POLICY_MIDPOINT),
              FailsWith(absl::StatusCode::kFailedPrecondition, "declare"));
  EXPECT_THAT(Act({0.5}, v1::POLICY_EXPLORE, "floor: 0"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "floor"));
}

TEST_F(Policy, EachRuleBeatsAGridOfActionsAndItsRegretBoundHolds) {
  TrainLine(5000);
  for (int n = 0; n < 33; ++n) {
    const double x = -0.97 + 0.0613 * n;
    Points grid;
    for (int k = 0; k <= 400; ++k) grid.push_back(PointOf({x}, {k / 200.0 - 1}));
    const auto values = Evaluate(grid).values();
    const double best_lower = Evaluate({PointOf({x}, {})}).values(0).lower();
    for (const v1::Policy policy : kPolicies) {
      const v1::ActResponse reply = Must(Act({x}, policy));
      const v1::Value& chosen = reply.value();
      EXPECT_LE(Regret(x, reply.action(0)), reply.regret_bound());
      EXPECT_GE(chosen.upper(), best_lower);
      EXPECT_TRUE(Interval({chosen.lower(), chosen.upper()}).Contains(chosen.estimate()));
      const auto merit = [policy](const v1::Value& q) {
        return policy == v1::POLICY_LOWER      ? q.lower()
               : policy == v1::POLICY_UPPER    ? q.upper()
               : policy == v1::POLICY_MIDPOINT ? (q.lower() + q.upper()) / 2
                                               : 0;
      };
      const v1::Value& best = *std::ranges::max_element(values, {}, merit);
      EXPECT_GE(merit(chosen), merit(best) - 1e-4) << x << " " << policy;
    }
  }
}

TEST_F(Policy, AFloorAdmitsOnlyActionsThatCertainlyClearIt) {
  TrainLine(2000);
  const double best = Must(Act({0.6}, v1::POLICY_LOWER)).value().lower();
  std::set<double> actions;
  for (int k = 0; k < 60; ++k) {
    const v1::ActResponse reply =
        Must(Act({0.6}, v1::POLICY_EXPLORE, absl::StrFormat("floor: %.17g", best - 0.1)));
    EXPECT_FALSE(reply.below_floor());
    EXPECT_GE(reply.value().lower(), best - 0.1);
    actions.insert(reply.action(0));
  }
  EXPECT_GT(actions.size(), 1);
  const v1::ActResponse none = Must(Act({0.6}, v1::POLICY_EXPLORE, "floor: 0"));
  EXPECT_TRUE(none.below_floor());
  EXPECT_EQ(none.value().lower(), best);
}

TEST_F(Policy, AnAnswerStaysNearTheBaseline) {
  TrainLine(1000);
  for (const v1::Policy policy : kPolicies) {
    EXPECT_NEAR(Must(Act({0.5}, policy, "baseline: 0.6 max_deviation: 0.1")).action(0), 0.6,
                0.1 + 1e-12);
    EXPECT_EQ(Must(Act({0.5}, policy, "baseline: 0.6 max_deviation: 0")).action(0), 0.6);
  }
}

TEST_F(Policy, AnotherControllersActionIsBoundedFromBothSides) {
  TrainLine(5000);
  for (const double a : {-1.0, -0.5, 0.0, 1.0}) {
    const auto reply = Must(client_.Assess(Request(absl::StrFormat("state: 0.7 action: %g", a))));
    EXPECT_LE(reply.least_regret(), Regret(0.7, a) + 1e-12);
    EXPECT_GE(reply.regret_bound(), Regret(0.7, a));
    if (std::abs(a) == 1) EXPECT_EQ(reply.suboptimal(), a > 0);
  }
}

}  // namespace
}  // namespace qbound::testing
