// Memory budgets, of learners and of queues.
#include <malloc.h>

#include "server/store/limits.h"
#include "server/store/queries/advice.h"
#include "server/store/queries/control_session.h"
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

}  // namespace
}  // namespace qbound::testing
