// No store and no long query holds up another.
#include "server/store/limits.h"
#include "server/store/queries/advice.h"
#include "server/store/queries/policy.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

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
  EXPECT_TRUE(Fails(Evaluate(*site["s"]->view(), LinePoints("s", 10'000), after_one_go(), values),
                    Code::kCancelled));
  EXPECT_LT(std::ranges::count_if(values.values(), &v1::Value::has_lower), 10'000);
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
