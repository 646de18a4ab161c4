// Memory budgets, limits, fairness and cancellation.
#include <malloc.h>

#include "server/store/limits.h"
#include "server/store/log/selection.h"
#include "server/store/queries/advice.h"
#include "server/store/queries/control_session.h"
#include "server/store/queries/policy.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

TEST(Budget, StoreKeepsToItsOwnAndStaysSound) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0);
  Must(site.Submit(LineBatch("s", "c", 1, limits::kBatch)));
  const v1::Store status = site.Settled("s");
  EXPECT_TRUE(status.at_budget());
  EXPECT_LE(status.memory_bytes(), status.memory_budget_bytes());
  EXPECT_LT(status.average_width(), 1);
  EXPECT_TRUE(site.Sound("s"));
  EXPECT_GT(site.Export("s").size(), 4'000'000);
}

TEST(Budget, ServerRestrainsProversAndEstimatorsAndGetsItAllBack) {
  const Scratch scratch;
  const HostOptions options{.server_memory = 12 << 20};
  const Site site(scratch / "data", options);
  const std::array stores{"a", "b", "c", "d"};
  for (const char* store : stores) site.Feed(store, 1, 0);
  for (const char* store : stores) Must(site.Submit(LineBatch(store, "c", 1, 20'000)));
  for (const char* store : stores) {
    EXPECT_TRUE(site.Settled(store).at_budget());
    EXPECT_TRUE(site.Sound(store));
  }
  const Host& host = site.registry().host();
  EXPECT_LE(host.estimator_bytes, options.server_memory / 4);
  EXPECT_LE(host.prover_bytes + host.estimator_bytes, options.server_memory);
  for (const char* store : stores) Must(site.registry().Delete(store));
  EXPECT_TRUE(Eventually([&] { return host.prover_bytes + host.estimator_bytes == 0; }));
}

TEST(Budget, RefutedStoreFreesItsProverAndStaysRefutedUnderANewBudget) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20);
  site.Settled("s");
  EXPECT_GT(site.registry().host().prover_bytes, 0);
  v1::SubmitRequest impossible = LineBatch("s", "c", 21);
  impossible.mutable_transitions(0)->set_reward(1000);
  Must(site.Submit(impossible));
  EXPECT_EQ(site.Settled("s").guarantee(), v1::GUARANTEE_REFUTED);
  EXPECT_EQ(site.registry().host().prover_bytes, 0);
  site.Feed("s", 22, 22);
  EXPECT_EQ(site.Settled("s").learned(), 110);

  const Blockade learners(site.registry().host().learners, Site::Options().learner_threads);
  v1::Spec spec = LineSpec();
  spec.set_memory_budget_mib(8);
  Must(site.Update("s", spec));
  EXPECT_EQ(site["s"]->view()->guarantee(), v1::GUARANTEE_REFUTED);
}

TEST(Budget, QueueBehindAStalledDiskIsBoundedAndActionsGoOn) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0);
  Host& host = site.registry().host();
  host.learners.Stop();
  const Blockade writers(host.writers, 4);
  ControlSession session(site.registry(), Never);
  v1::ControlRequest request;
  *request.mutable_submit() = LineBatch("s", "c", 1, limits::kBatch);
  request.mutable_act()->set_store("s");
  request.mutable_act()->add_state(0);
  request.mutable_act()->set_policy(v1::POLICY_EXPLORE);
  v1::ControlResponse reply;
  for (int step = 0; step < 20; ++step) Must(session.Step(request, reply));
  EXPECT_THAT(reply.storage_problem(), ::testing::HasSubstr("queue is full"));
  EXPECT_EQ(reply.durable_sequence(), 0);
  EXPECT_LE(host.queued_bytes, limits::kQueuedBytes);
  session.Finish().IgnoreError();
  EXPECT_EQ(host.queued_bytes, 0);
  EXPECT_EQ(site["s"]->log()->size(), limits::kBatch);
}

TEST(Budget, QueuesOfAllStoresAreBoundedTogether) {
  const Scratch scratch;
  const Site site(scratch / "data");
  const std::array stores{"a", "b", "c", "d", "e"};
  for (const char* store : stores) site.Feed(store, 1, 0);
  Host& host = site.registry().host();
  host.learners.Stop();
  const Blockade writers(host.writers, 4);
  const auto batch =
      Must(site["a"]->Pack(LineBatch("", "c", 1, limits::kBatch).transitions(), "c", 1));
  size_t last_took = 0;
  for (const char* store : stores) {
    const size_t before = host.queued_bytes;
    while (!site[store]->journal().WriteSoon(batch)->done) continue;
    last_took = host.queued_bytes - before;
  }
  EXPECT_LT(last_took, limits::kQueuedBytes / 2);
  EXPECT_LE(host.queued_bytes, limits::kServerQueuedBytes);
  site["a"]->journal().Flush();
  EXPECT_FALSE(site["e"]->journal().WriteSoon(batch)->done) << "there is room again";
}

TEST(Budget, SuggestedPointsAreRememberedWithinTheirShare) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 2);
  site.Settled("s");
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = allocated();
  if (before == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
  for (int round = 0; round < 5; ++round) {
    v1::SuggestRequest request;
    request.set_count(5000);
    v1::SuggestResponse reply;
    Must(Suggest(*site["s"]->study(), request, Never, reply));
  }
  // All of them would take 7 MB.
  EXPECT_LT(allocated(), before + Site::Options().store_memory / 8);
}

TEST(Limit, NamedSnapshots) {
  const Scratch scratch(kInMemory);
  {
    auto file = Must(storage::SnapshotFile::Open(scratch / "snapshots"));
    for (int k = 0; k < limits::kNamedSnapshots; ++k) Must(file.Write(std::to_string(k), {}, {}));
  }
  SnapshotKeeper keeper("s", scratch / "snapshots");
  EXPECT_TRUE(Fails(keeper.Keep("more", {}), Code::kResourceExhausted, "delete one"));
  Must(keeper.Keep("", {}));
  Must(keeper.Delete("7"));
  Must(keeper.Keep("more", {}));
}

TEST(Limit, RunsOfExclusions) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0);
  site.registry().host().learners.Stop();
  for (int k = 1; k <= 3; ++k) Must(site.Submit(LineBatch("s", "c", k, limits::kBatch)));
  Must(site["s"]->Revise([](storage::Record& record) {
    PositionSet alternate;
    for (int k = 0; k < limits::kExclusionRuns; ++k) alternate.Append(2 * k, 2 * k + 1);
    *record.mutable_exclusions() = alternate.ToRuns();
    return absl::OkStatus();
  }));
  v1::Selection one_more;
  one_more.mutable_positions()->set_first(250'000);
  one_more.mutable_positions()->set_last(250'000);
  EXPECT_TRUE(Fails(Exclude(*site["s"], one_more), Code::kResourceExhausted, "limit of 100000"));
  Must(site.Import("copy", site.Export("s"), 1 << 20));
  EXPECT_EQ(site["copy"]->Describe(false).excluded(), limits::kExclusionRuns);
}

TEST(Limit, WaitForANameThatAnImportHolds) {
  const Scratch scratch;
  const Site site(scratch / "data");
  const auto stalled = [&]() -> std::optional<std::string> {
    EXPECT_TRUE(Fails(site.registry().Create("s", LineSpec()), Code::kUnavailable, "try again"));
    return std::nullopt;
  };
  EXPECT_TRUE(Fails(ImportStore(site.registry(), "s", stalled), Code::kInvalidArgument));
  Must(site.registry().Create("s", LineSpec()));
}

TEST(Fairness, QuietStoreSettlesWhileABusyOneIsFarBehind) {
  const Scratch scratch;
  const Site site(scratch / "data", {.learner_threads = 1});
  site.Feed("busy", 1, 0);
  site.Feed("quiet", 1, 0);
  {
    const Blockade learners(site.registry().host().learners, 1);
    for (int k = 1; k <= 5; ++k) Must(site.Submit(LineBatch("busy", "c", k, limits::kBatch)));
    site.Feed("quiet", 1, 2);
  }
  EXPECT_EQ(site.Settled("quiet").learned(), 10);
  EXPECT_LT(site["busy"]->Describe(false).learned(), 5 * limits::kBatch);
}

TEST(Cancellation, LongQueriesStopPartWay) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0);
  site.registry().host().learners.Stop();
  Must(site.Submit(LineBatch("s", "c", 1, 10'000)));
  const auto after_one_go = [] { return [asked = 0]() mutable { return asked++ > 0; }; };

  v1::EvaluateResponse values;
  EXPECT_TRUE(Fails(Evaluate(*site["s"]->view(), LinePoints("s", 1000), after_one_go(), values),
                    Code::kCancelled));
  EXPECT_LT(values.values_size(), 1000);
  v1::SuggestRequest many;
  many.set_count(limits::kBatch);
  v1::SuggestResponse points;
  EXPECT_TRUE(Fails(Suggest(*site["s"]->study(), many, after_one_go(), points), Code::kCancelled));
  EXPECT_LT(points.points_size(), limits::kBatch);
  v1::SuggestSlopesResponse slopes;
  EXPECT_TRUE(Fails(SuggestSlopes(*site["s"], {}, after_one_go(), slopes), Code::kCancelled));
  EXPECT_TRUE(Fails(site["s"]->Settle(after_one_go()), Code::kCancelled));
}

TEST(StartUp, StoreThatIsStuckLoadingHoldsUpNoOther) {
  const Scratch scratch;
  {
    const Site site(scratch / "data");
    site.Feed("stuck", 1, 1);
    Must(site["stuck"]->Snapshot(""));
    site.Feed("free", 1, 1);
  }
  SQLite::Database lock(scratch / "data/stores/1.snapshots.db", SQLite::OPEN_READWRITE);
  lock.exec("BEGIN EXCLUSIVE");
  const Site site(scratch / "data");
  site.Feed("free", 2, 2);
  EXPECT_EQ(Must(site.registry().Find("stuck"))->Describe(false).state(), v1::Store::STATE_LOADING);
  lock.exec("COMMIT");
  EXPECT_EQ(site.Audit("stuck").last["c"], 1);
}

}  // namespace
}  // namespace qbound::testing
