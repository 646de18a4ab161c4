#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

using BadInput = Session;
using Cases = std::vector<std::pair<std::string, const char*>>;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

TEST_F(BadInput, ASpecIsRefusedByItsField) {
  const std::string x = "state { min: 0 max: 1 } ";
  const std::string rest = "action { min: 0 max: 1 } discount: 0.5 ";
  const std::string range = "value { min: 0 max: 1 }";
  const Cases cases{
      {rest, "spec.state: has 0"},
      {x + x + x + x + x + x + x + x + x + rest, "spec.state: has 9"},
      {"state { min: 1 max: 1 } " + rest, "spec.state[0].min: the range is empty"},
      {x + "state { min: nan max: 1 } " + rest, "spec.state[1].min"},
      {"state { min: 1e9 max: 1000000000.00001 } " + rest,
       "spec.state[0].max: the range is too narrow"},
      {"state { periodic: true min: 0 } " + rest, "spec.state[0].max"},
      {"state { values: [1, 2, 1] } " + rest, "spec.state[0].values: has 1 twice"},
      {"state { values: [1, 2] sensor_noise: 1 } " + rest, "spec.state[0].sensor_noise"},
      {"state { min: 0 max: 1 above { kind: KIND_ENDS } } " + rest,
       "spec.state[0].above.final_reward"},
      {x + "action { min: 0 } discount: 0.5", "spec.action[0].max"},
      {x + "action { min: 0 max: 1 }", "spec.discount"},
      {x + "action { min: 0 max: 1 } discount: 1.01", "spec.discount"},
      {x + "action { min: 0 max: 1 } discount: nan", "spec.discount"},
      {x + rest + "period: 0", "spec.period"},
      {x + rest + "reward_noise: -1", "spec.reward_noise"},
      {x + rest + "value_slopes { slopes: 1 " + range + "}", "spec.value_slopes.slopes: has 1"},
      {x + rest + "value_slopes { slopes: [1, -1] " + range + "}", "spec.value_slopes.slopes[1]"},
      {x + rest + "value_slopes { slopes: [1, 1] }", "spec.value_slopes.value"},
      {"state {} " + rest + "value_slopes { slopes: [1, 1] " + range + "}", "spec.state[0].min"},
      {x + rest + "plant_slopes { next_state { by { min: 1 max: 0 } by {} } }",
       "spec.plant_slopes.next_state[0].by[0]: is empty"}};
  for (const auto& [spec, field] : cases) {
    EXPECT_THAT(client_.CreateStore(Text{absl::StrCat("store: 's' spec {", spec, "}")}),
                FailsWith(kInvalid, field));
  }
  EXPECT_EQ(Must(client_.ListStores({})).stores_size(), 0);
}

TEST_F(BadInput, ABatchIsRefusedWholeByItsRowAndField) {
  Create(
      "s",
      Text{
          "state { min: 0 max: 1 } state { values: [1, 2] } action { min: 0 max: 1 } discount: 1"});
  const Text good{"state: [0, 1] action: 0 reward: 0 next_state: [9, 2]"};
  for (const auto& [step, field] : Cases{
           {"state: [nan, 1] action: 0 reward: 0 next_state: [0, 1]", "transitions[1].state[0]"},
           {"state: 0 action: 0 reward: 0 next_state: [0, 1]", "transitions[1].state: has 1"},
           {"state: [0, 1] action: 1.01 reward: 0 next_state: [0, 1]", "transitions[1].action[0]"},
           {"state: [0, 1] action: 0 next_state: [0, 1]", "transitions[1].reward: is missing"},
           {"state: [0, 1] action: 0 reward: -inf next_state: [0, 1]", "transitions[1].reward"},
           {"state: [0, 1] action: 0 reward: 1e308 next_state: [0, 1]", "rescale"},
           {"state: [0, 1] action: 0 reward: 0 next_state: [0, 1.5]",
            "transitions[1].next_state[1]"},
           {"state: [0, 1] action: 0 reward: 0 next_state: [0, 1] duration: 1",
            "transitions[1].duration"}}) {
    EXPECT_THAT(Submit({good, Text{step}, good}), FailsWith(kInvalid, field));
  }
  EXPECT_THAT(client_.Submit(Request("sequence: 1")), FailsWith(kInvalid, "client_id"));
  EXPECT_EQ(Must(Submit({good})).transitions(), 1);
}

TEST_F(BadInput, AQueryIsRefusedByItsField) {
  Create("line", Builtin("line").spec);
  EXPECT_THAT(Act({0, 0}, v1::POLICY_EXPLORE), FailsWith(kInvalid, "state: has 2"));
  EXPECT_THAT(Act({0}, static_cast<v1::Policy>(99)), FailsWith(kInvalid, "policy"));
  EXPECT_THAT(Act({0}, v1::POLICY_EXPLORE, "baseline: 0"), FailsWith(kInvalid, "max_deviation"));
  EXPECT_THAT(client_.Evaluate(Request("points { state: 0 } points { state: 0 action: nan }")),
              FailsWith(kInvalid, "points[1].action[0]"));
  EXPECT_THAT(client_.Suggest(Request()), FailsWith(kInvalid, "count"));
  EXPECT_THAT(client_.Suggest(Request("count: 4000000000")), FailsWith(kInvalid, "limit"));
  EXPECT_THAT(client_.Suggest(Request("count: 1 starts { min: 2 }")),
              FailsWith(kInvalid, "starts[0]"));
  EXPECT_THAT(client_.ExcludeTransitions(Request()), FailsWith(kInvalid, "selection"));
  v1::UpdateStoreRequest update = Request();
  *update.mutable_spec() = Builtin("slider").spec;
  EXPECT_THAT(client_.UpdateStore(update), FailsWith(kInvalid, "must keep 1 state"));
}

TEST_F(BadInput, AHostileNameIsRefusedAndNotEchoed) {
  for (const std::string& name :
       {std::string(), std::string("../x"), std::string("A"), std::string(".a"),
        std::string("a'; DROP TABLE stores"), std::string("a\0b", 3), std::string(64, 'a'),
        std::string(1 << 20, 'a')}) {
    v1::CreateStoreRequest create;
    create.set_store(name);
    *create.mutable_spec() = Builtin("line").spec;
    EXPECT_THAT(client_.CreateStore(create), FailsWith(kInvalid, "store: must be 1 to 63"));
    v1::SubmitRequest submit;
    submit.set_store(name);
    EXPECT_THAT(client_.Submit(submit), FailsWith(kInvalid, "store: must be 1 to 63"));
  }
  EXPECT_THAT(client_.Act(Text{"store: 'absent'"}),
              FailsWith(absl::StatusCode::kNotFound, "absent"));
}

// Q* = r / (1 - γ) wherever the plant stands still.
TEST_F(BadInput, ExtremeScalesGiveSoundBounds) {
  int count = 0;
  for (const double range : {1e-12, 1e-90, 1e25}) {
    for (const double reward : {5e-324, -1e-90, 1e99}) {
      const double size = std::max(std::abs(reward), 1e-95);
      for (const std::string& slopes :
           {absl::StrFormat("value_slopes { slopes: [%g, 0] value { min: %g max: %g } }",
                            std::min(1e99, size / range), -4 * size, 4 * size),
            absl::StrFormat(
                "plant_slopes { next_state { by { min: 0 max: 1 } by { min: 0 max: 0 } } "
                "reward { by { min: 0 max: 0 } by { min: 0 max: 0 } } "
                "reward_range { min: %g max: %g } }",
                -2 * size, 2 * size)}) {
        SCOPED_TRACE(slopes);
        const v1::Spec spec = Text{
            absl::StrFormat("state { min: 0 max: %g } action { min: 0 max: %g } discount: 0.5 %s",
                            range, range, slopes)};
        const double before = Create(absl::StrCat("s", count++), spec).average_width();
        const v1::Store store = Train(100, 50, [&](const v1::Point& point) {
          v1::Transition step;
          *step.mutable_state() = *step.mutable_next_state() = point.state();
          *step.mutable_action() = point.action();
          step.set_reward(reward);
          return step;
        });
        EXPECT_LT(store.average_width(), before / 4);
        const Truth truth = [&](const auto&) { return Interval{2 * reward, 2 * reward}; };
        EXPECT_EQ(Misses(RandomPoints(spec, 100, random_), truth), 0);
        const v1::ActResponse far = Must(Act({1e100}, v1::POLICY_UNSPECIFIED));
        EXPECT_TRUE(std::isfinite(far.action(0) + far.value().estimate() + far.regret_bound()));
      }
    }
  }
}

TEST_F(BadInput, AMillionIdenticalTransitionsTakeNoRoomInTheLearners) {
  Create("line", Builtin("line").spec);
  const std::vector<v1::Transition> same(100'000, Builtin("line").Simulate(PointOf({0.3}, {0})));
  for (int batch = 0; batch < 10; ++batch) Must(Submit(same));
  const v1::Store store = Settle();
  EXPECT_EQ(store.transitions(), 1'000'000);
  EXPECT_LT(store.memory_bytes(), 16 << 20);
  EXPECT_EQ(Misses(RandomPoints(store.spec(), 1000, random_), LineTruth), 0);
}

}  // namespace
}  // namespace qbound::testing
