#include <google/protobuf/util/message_differencer.h>

#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

using absl::StatusCode;
using google::protobuf::util::MessageDifferencer;
using Stores = Session;

constexpr char kStep[] = "transitions { state: 0.5 action: 1 reward: -0.6 next_state: 0.6 } ";

TEST_F(Stores, AreCreatedListedAndDeletedAtRunTime) {
  Create("b", Builtin("slider").spec);
  Create("a", Builtin("line").spec);
  Must(client_.Submit(Request(kStep)));
  EXPECT_EQ(Create("a", Builtin("line").spec).transitions(), 1);
  v1::CreateStoreRequest other = Request();
  *other.mutable_spec() = Builtin("slider").spec;
  EXPECT_THAT(client_.CreateStore(other), FailsWith(StatusCode::kAlreadyExists, "another spec"));
  EXPECT_EQ(Must(client_.ListStores({})).stores(1).name(), "b");

  Must(client_.DeleteStore(Request()));
  EXPECT_THAT(client_.GetStore(Request()), FailsWith(StatusCode::kNotFound, "'a'"));
  server_.Restart(SIGKILL);
  EXPECT_EQ(Must(client_.ListStores({})).stores_size(), 1);
  EXPECT_EQ(Create("a", Builtin("slider").spec).transitions(), 0);
}

TEST_F(Stores, ABatchCountsOnceAlsoAcrossARestart) {
  Create("line", Builtin("line").spec);
  const auto submit = [&](const std::string& rest) {
    return client_.Submit(Request(kStep + rest));
  };
  EXPECT_EQ(Must(submit("client_id: 'a' sequence: 1")).transitions(), 1);
  EXPECT_EQ(Must(submit("client_id: 'a' sequence: 2")).transitions(), 2);
  server_.Restart(SIGKILL);
  EXPECT_EQ(Must(submit("client_id: 'a' sequence: 1")).transitions(), 2);
  EXPECT_THAT(submit("client_id: 'a' sequence: 4"),
              FailsWith(StatusCode::kFailedPrecondition, "next batch is 3"));
  EXPECT_THAT(submit(std::string(kStep) + "client_id: 'a' sequence: 2"),
              FailsWith(StatusCode::kAlreadyExists, "not stored"));
  EXPECT_EQ(Must(submit("client_id: 'b' sequence: 1")).transitions(), 3);
  EXPECT_EQ(Must(submit("")).transitions(), 4);
}

TEST_F(Stores, TheLogGivesBackWhatWasSent) {
  Create("mixed", Text{R"(state { min: 0 max: 1 periodic: true } state { values: [0.1, 7] }
                          action { min: -1 max: 1 } discount: 1 period: 2)"});
  const std::vector<v1::Transition> sent{
      Text{"state: [5.25, 7] action: -0.0 reward: 5e-324 next_state: [-3, 0.1] terminated: true"},
      Text{"state: [0, 0.10000000149011612] action: 1 reward: 0 next_state: [0, 7] duration: 0.5"}};
  Must(Submit(sent));
  std::vector<std::string> read;
  ASSERT_TRUE(client_
                  .ReadTransitions(Request(),
                                   [&](const auto& reply) {
                                     for (const v1::Transition& step : reply.transitions())
                                       read.push_back(step.SerializeAsString());
                                   })
                  .ok());
  EXPECT_THAT(read,
              ::testing::ElementsAre(sent[0].SerializeAsString(), sent[1].SerializeAsString()));
}

TEST_F(Stores, ANamedSnapshotComesBackAsANewStoreThatGoesOnLearning) {
  const v1::Spec& spec = Builtin("slider").spec;
  const Points probes = RandomPoints(spec, 200, random_);
  Create("slider", spec);
  Train(500, 250, SimulatorOf("slider"));
  const v1::EvaluateResponse then = Evaluate(probes);
  EXPECT_EQ(Must(client_.CreateSnapshot(Request("name: 'early'"))).snapshot().transitions(), 500);
  EXPECT_THAT(client_.CreateSnapshot(Request("name: 'early'")),
              FailsWith(StatusCode::kAlreadyExists, "early"));
  const double later = Train(500, 250, SimulatorOf("slider")).average_width();
  server_.Restart();
  EXPECT_EQ(Get().average_width(), later);
  const auto snapshots = Must(client_.ListSnapshots(Request())).snapshots();
  ASSERT_EQ(snapshots.size(), 2);
  EXPECT_EQ(snapshots[0].transitions(), 1000);

  Must(client_.RestoreSnapshot(Request("snapshot: 'early' new_store: 'twin'")));
  Must(client_.DeleteSnapshot(Request("snapshot: 'early'")));
  EXPECT_THAT(client_.RestoreSnapshot(Request("snapshot: 'early' new_store: 'x'")),
              FailsWith(StatusCode::kNotFound, "early"));
  store_ = "twin";
  EXPECT_EQ(Get().transitions(), 500);
  EXPECT_TRUE(MessageDifferencer::Equals(Evaluate(probes), then));
  EXPECT_NEAR(Train(500, 250, SimulatorOf("slider")).average_width() / later, 1, 0.1);
}

TEST_F(Stores, ANarrowerRangeKeepsEveryTransitionForAWiderOne) {
  v1::Spec narrow = Builtin("line").spec;
  Create("line", narrow);
  const double width =
      Feed(RandomPoints(narrow, 1000, random_), SimulatorOf("line")).average_width();
  narrow.mutable_state(0)->set_max(0.5);
  narrow.mutable_state(0)->clear_above();
  narrow.mutable_action(0)->set_max(0.5);
  Update(narrow);
  EXPECT_EQ(Settle().guarantee(), v1::GUARANTEE_CERTIFIED);
  Update(Builtin("line").spec);
  EXPECT_NEAR(Settle().average_width() / width, 1, 0.02);
}

}  // namespace
}  // namespace qbound::testing
