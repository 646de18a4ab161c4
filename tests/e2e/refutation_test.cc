#include "absl/strings/str_cat.h"
#include "tests/e2e/branching_plant.h"

namespace qbound::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class Refutation : public Session {
 protected:
  v1::Store FeedLineUnderSlopesTooSmall() {
    v1::Spec spec = Builtin("line").spec;
    spec.mutable_value_slopes()->set_slopes(0, 1);
    spec.mutable_value_slopes()->set_slopes(1, 0.1);
    Create("line", spec);
    return Feed(points_, SimulatorOf("line"));
  }

  const Points points_ = RandomPoints(Builtin("line").spec, 1000, random_);
};

TEST_F(Refutation, TakesTheBoundsForGoodAndLeavesTheDataAndTheEstimate) {
  EXPECT_EQ(FeedLineUnderSlopesTooSmall().guarantee(), v1::GUARANTEE_REFUTED);
  for (const int signal : {SIGKILL, SIGTERM}) {
    server_.Restart(signal);
    const v1::Store store = Get();
    EXPECT_EQ(store.guarantee(), v1::GUARANTEE_REFUTED);
    EXPECT_EQ(store.transitions(), 1000);
    EXPECT_FALSE(store.has_average_width());
    EXPECT_FALSE(Evaluate({points_[0]}).values(0).has_lower());
    EXPECT_THAT(Act({0.5}, v1::POLICY_LOWER),
                FailsWith(absl::StatusCode::kFailedPrecondition, "refuted"));
    Settle();
    const v1::ActResponse reply = Must(Act({0.5}, v1::POLICY_UNSPECIFIED));
    EXPECT_EQ(reply.guarantee(), v1::GUARANTEE_REFUTED);
    EXPECT_FALSE(reply.has_regret_bound() || reply.value().has_upper());
    EXPECT_LT(reply.action(0), -0.9);
  }
  EXPECT_EQ(Update(Get().spec()).guarantee(), v1::GUARANTEE_REFUTED);
}

TEST_F(Refutation, RightSlopesRebuildAStoreAsNarrowAsOneThatWasAlwaysRight) {
  Create("right", Builtin("line").spec);
  const double right = Feed(points_, SimulatorOf("line")).average_width();
  FeedLineUnderSlopesTooSmall();
  Update(Builtin("line").spec);
  EXPECT_EQ(Misses(points_, LineTruth), 0);
  const v1::Store store = Settle();
  EXPECT_NEAR(store.average_width() / right, 1, 0.05);
  EXPECT_EQ(store.learned(), 1000);
}

TEST_F(Refutation, NamesTheSmallestSlopesThatExplainTheData) {
  const v1::Refutation refutation = FeedLineUnderSlopesTooSmall().refutation();
  EXPECT_FALSE(refutation.positions().empty());
  v1::Spec smaller = refutation.with_slopes();
  EXPECT_GT(smaller.value_slopes().slopes(0), 1);
  EXPECT_LT(smaller.value_slopes().slopes(0), 5);
  for (double& slope : *smaller.mutable_value_slopes()->mutable_slopes()) slope *= 0.9;
  for (const v1::Spec& spec : {refutation.with_slopes(), refutation.with_noise()}) {
    Update(spec);
    EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
  }
  Update(smaller);
  EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_REFUTED);
}

TEST_F(Refutation, NamesThePlantSlopesThatAreAtFaultAndLeavesTheOthers) {
  v1::Spec spec = Builtin("pendulum").spec;
  spec.mutable_plant_slopes()->mutable_next_state(1)->mutable_by(0)->set_max(0.2);
  spec.mutable_plant_slopes()->mutable_reward()->mutable_by(0)->set_min(-2);
  Create("pendulum", spec);
  const v1::PlantSlopes slopes = Feed(RandomPoints(spec, 500, random_), SimulatorOf("pendulum"))
                                     .refutation()
                                     .with_slopes()
                                     .plant_slopes();
  EXPECT_THAT(slopes.next_state(1).by(0).max(), ::testing::DoubleNear(0.65, 0.11));
  EXPECT_THAT(slopes.reward().by(0).min(), ::testing::DoubleNear(-5.3, 1));
  EXPECT_EQ(slopes.next_state(1).by(2).max(), 0.15);
  EXPECT_EQ(slopes.reward().by(1).min(), -1.6);
}

TEST_F(Refutation, NoBoundOutlivesTheDiscountThatItWasLearnedUnder) {
  v1::Spec spec = Builtin("line").spec;
  Create("line", spec);
  Feed(points_, SimulatorOf("line"));
  Must(client_.CreateSnapshot(Request()));
  spec.set_discount(0);
  Update(spec);
  const Truth reward = [](const v1::Point& point) {
    const double value = Builtin("line").Simulate(point).reward();
    return Interval{value, value};
  };
  EXPECT_EQ(Misses(points_, reward), 0);
  server_.Restart(SIGKILL);
  EXPECT_EQ(Misses(points_, reward), 0);
  Settle();
  EXPECT_LT(MeanWidth(points_), 1e-4);
}

TEST_F(Refutation, AGlitchCanBeExcludedByPositionSourceOrTimeAndIncludedAgain) {
  Create("line", Builtin("line").spec);
  const double clean = Feed(points_, SimulatorOf("line")).average_width();
  Must(client_.Submit(Request(R"(client_id: 'loose-cable' sequence: 1
      transitions { state: 0.9 action: 0 reward: 1 next_state: 0 })")));
  EXPECT_THAT(Settle().refutation().positions(), Contains(1000));
  std::string stored;
  ASSERT_TRUE(
      client_
          .ReadTransitions(Request("selection { positions { first: 1000 last: 9999 } }"),
                           [&](const auto& reply) { stored = reply.stored().DebugString(); })
          .ok());
  for (const std::string& selection :
       {std::string("positions { first: 1000 last: 1000 }"),
        std::string("client_id: 'loose-cable'"), "since {" + stored + "}"}) {
    Must(client_.ExcludeTransitions(Request("selection {" + selection + "}")));
    server_.Restart(SIGKILL);
    const v1::Store store = Settle();
    EXPECT_EQ(store.excluded(), 1);
    EXPECT_EQ(store.transitions(), 1001);
    EXPECT_NEAR(store.average_width() / clean, 1, 0.02);
    Must(client_.IncludeTransitions(Request()));
    EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_REFUTED);
  }
}

TEST_F(Refutation, PlantSlopesAreRefutedByWhateverTheyCannotExplain) {
  int count = 0;
  for (const auto& [glitch, words] : std::vector<std::pair<const char*, const char*>>{
           {"next_state: [1, 0.7] reward: -1 terminated: true", "no edge of KIND_ENDS"},
           {"next_state: [1, 8.5] reward: -1", "clipped"},
           {"next_state: [1.03, 0.63] reward: 0.5", "reward_range"},
           {"next_state: [1.0316, 2.6] reward: -1", "next_state[1]"},
           {"next_state: [1.0316, 0.6311] reward: -9", "allow a reward"}}) {
    Create(absl::StrCat("pendulum", count++), Builtin("pendulum").spec);
    Feed(RandomPoints(Builtin("pendulum").spec, 3000, random_), SimulatorOf("pendulum"));
    Must(Submit({Text{absl::StrCat("state: [1, 0] action: 0 ", glitch)}}));
    const v1::Refutation refutation = Settle().refutation();
    EXPECT_THAT(refutation.reason(), HasSubstr(words));
    EXPECT_THAT(refutation.positions(), Contains(3000));
  }
}

TEST_F(Refutation, SuggestedSlopesExplainTheLogAndAreNotAdopted) {
  v1::Spec bare = Builtin("pendulum").spec;
  bare.clear_plant_slopes();
  bare.mutable_state(1)->clear_below();
  bare.mutable_state(1)->clear_above();
  Create("pendulum", bare);
  EXPECT_THAT(client_.SuggestSlopes(Request()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "too few"));
  Feed(RandomPoints(bare, 5000, random_), SimulatorOf("pendulum"));
  const v1::SuggestSlopesResponse reply = Must(client_.SuggestSlopes(Request()));
  EXPECT_THAT(reply.caveats(0), HasSubstr("lower limit"));
  EXPECT_EQ(Get().guarantee(), v1::GUARANTEE_NONE);
  EXPECT_EQ(reply.spec().state(1).above().kind(), v1::Edge::KIND_CLIPS);
  const v1::Range speed_by_angle = reply.spec().plant_slopes().next_state(1).by(0);
  EXPECT_THAT(speed_by_angle.max(), ::testing::DoubleNear(0.95, 0.2));
  EXPECT_THAT(speed_by_angle.min(), ::testing::DoubleNear(-0.95, 0.2));
  Update(reply.spec());
  EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
}

TEST_F(Refutation, SuggestedSlopesFindNoiseAndEndings) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const BranchingPlant plant(seed, {.cliffs = true, .noise = true});
    v1::Spec bare = plant.WithPlantSlopes();
    bare.clear_plant_slopes();
    bare.clear_reward_noise();
    *bare.mutable_state(0) = Text{"min: -1 max: 1"};
    Create(absl::StrCat("plant", seed), bare);
    Feed(RandomPoints(bare, 3000, random_),
         [&](const auto& p) { return plant.Simulate(p, random_); });
    const v1::SuggestSlopesResponse reply = Must(client_.SuggestSlopes(Request()));
    Update(reply.spec());
    EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED) << reply.caveats().rbegin()[0];
  }
}

}  // namespace
}  // namespace qbound::testing
