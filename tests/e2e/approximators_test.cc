#include "absl/strings/str_cat.h"
#include "tests/e2e/branching_plant.h"
#include "tests/e2e/designed_plant.h"

namespace qbound::testing {
namespace {

// Each of the thesis's approximators, with one pass and with replay.
class Approximators
    : public Session,
      public ::testing::WithParamInterface<std::pair<v1::Approximator::Kind, bool>> {
 protected:
  v1::Spec Choosing(v1::Spec spec) const {
    const auto [kind, one_pass] = GetParam();
    v1::Approximator& approximator = *spec.mutable_value_slopes()->mutable_approximator();
    approximator.set_kind(kind);
    approximator.set_one_pass(one_pass);
    const int axes = spec.state_size() + spec.action_size();
    const int fixed = static_cast<int>(std::pow(2500.1, 1.0 / axes));
    for (int i = 0; i < axes && kind != v1::Approximator::KIND_PYRAMIDS; ++i) {
      approximator.add_sub_blocks(kind == v1::Approximator::KIND_FIXED_BLOCKS ? fixed
                                                                              : 2 + (i == 0));
    }
    return spec;
  }
};

TEST_P(Approximators, LineNarrowsAroundItsClosedFormAndSurvivesARestart) {
  const v1::Spec spec = Choosing(Builtin("line").spec);
  Create("line", spec);
  Feed(RandomPoints(spec, 1000, random_), SimulatorOf("line"));
  EXPECT_LT(Train(500, 100, SimulatorOf("line")).average_width(), GetParam().second ? 3.5 : 1.6);
  Points points = RandomPoints(spec, 2000, random_);
  for (int k = 0; k < 200; ++k) points[k].clear_action();
  EXPECT_EQ(Misses(points, LineTruth), 0);

  const v1::ActResponse cautious = Must(Act({0.7}, v1::POLICY_LOWER));
  const v1::Value best = Evaluate({PointOf({0.7}, {})}).values(0);
  EXPECT_NEAR(cautious.value().lower(), best.lower(), 1e-6);
  EXPECT_NEAR(Must(Act({0.7}, v1::POLICY_UPPER)).value().upper(), best.upper(), 1e-4);

  const double width = MeanWidth(points);
  server_.Restart();
  Settle();
  EXPECT_EQ(MeanWidth(points), width);
}

TEST_P(Approximators, TightSlopesOnEveryMixOfAxesAndNoisyPlantsStayInsideTheirBounds) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const DesignedPlant plant(seed + 10 * GetParam().first, 1 + seed % 2, 1 + seed / 4);
    const Simulator simulate = [&](const auto& point) { return plant.Simulate(point); };
    const double before =
        Create(absl::StrCat("plant", seed), Choosing(plant.spec())).average_width();
    Feed(RandomPoints(plant.spec(), 150, random_), simulate);
    EXPECT_LT(Train(50, 50, simulate).average_width(), before);
    Points points = RandomPoints(plant.spec(), 600, random_);
    for (int k = 0; k < 100; ++k) points[k].clear_action();
    EXPECT_EQ(Misses(points, [&](const auto& point) { return plant.Truth(point); }), 0);
  }
  const BranchingPlant plant(GetParam().first, {.noise = true});
  const v1::Spec spec = Choosing(plant.WithValueSlopes());
  Create("noisy", spec);
  Feed(RandomPoints(spec, 500, random_),
       [&](const auto& point) { return plant.Simulate(point, random_); });
  const Points points = RandomPoints(spec, 500, random_);
  Points seen;
  for (const v1::Point& point : points) seen.push_back(plant.Sense(point, random_));
  const Truth truth = [&](const auto& point) { return plant.Truth(point); };
  EXPECT_EQ(Misses(points, truth, seen), 0);
}

TEST_P(Approximators, AGlitchRefutesUntilItIsExcludedWhateverTheApproximator) {
  const v1::Spec spec = Choosing(Builtin("line").spec);
  Create("line", spec);
  Feed(RandomPoints(spec, 600, random_), SimulatorOf("line"));
  Must(Submit({Text{"state: 0.9 action: 0.5 reward: 1.9 next_state: 0 terminated: true"}}));
  const v1::Store refuted = Settle();
  ASSERT_EQ(refuted.guarantee(), v1::GUARANTEE_REFUTED);
  EXPECT_THAT(refuted.refutation().positions(), ::testing::Contains(600));
  EXPECT_EQ(Update(Builtin("line").spec).guarantee(), v1::GUARANTEE_REFUTED);
  Update(spec);
  Must(client_.ExcludeTransitions(Request("selection { positions { first: 600 last: 600 } }")));
  EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
  EXPECT_EQ(Misses(RandomPoints(spec, 500, random_), LineTruth), 0);
}

INSTANTIATE_TEST_SUITE_P(Thesis, Approximators,
                         ::testing::Values(std::pair(v1::Approximator::KIND_PYRAMIDS, true),
                                           std::pair(v1::Approximator::KIND_FIXED_BLOCKS, true),
                                           std::pair(v1::Approximator::KIND_FIXED_BLOCKS, false),
                                           std::pair(v1::Approximator::KIND_FLAT_BLOCKS, true),
                                           std::pair(v1::Approximator::KIND_FLAT_BLOCKS, false),
                                           std::pair(v1::Approximator::KIND_SLOPED_BLOCKS, true),
                                           std::pair(v1::Approximator::KIND_SLOPED_BLOCKS, false)),
                         [](const auto& test) {
                           return v1::Approximator::Kind_Name(test.param.first) +
                                  (test.param.second ? "_ONCE" : "");
                         });

using ApproximatorSpecs = Session;

TEST_F(ApproximatorSpecs, AFaultIsNamed) {
  for (const auto& [approximator, words] :
       {std::pair("kind: 9", "approximator.kind"),
        {"sub_blocks: [2, 2]", "goes with a kind of blocks"},
        {"kind: KIND_FIXED_BLOCKS", "sub_blocks: has 0 entries; give 2"},
        {"kind: KIND_FLAT_BLOCKS sub_blocks: [2, 0]", "sub_blocks[1]: must be at least 1"},
        {"kind: KIND_FLAT_BLOCKS sub_blocks: [4294967295, 9]", "over the limit of 65536"}}) {
    v1::CreateStoreRequest request = Text{"store: 'bad'"};
    *request.mutable_spec() = Builtin("line").spec;
    const v1::Approximator given = Text{approximator};
    *request.mutable_spec()->mutable_value_slopes()->mutable_approximator() = given;
    EXPECT_THAT(client_.CreateStore(request), FailsWith(absl::StatusCode::kInvalidArgument, words));
  }
}

}  // namespace
}  // namespace qbound::testing
