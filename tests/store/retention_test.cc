// Dropping old transitions, while positions, repeats, exclusions and certificates stay right.
#include "server/store/copies/backup.h"
#include "server/store/copies/restore.h"
#include "server/store/copies/salvage.h"
#include "server/store/log/selection.h"
#include "server/store/versions/versions.h"
#include "tests/storage/faulty_disk.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

v1::Spec Retaining(uint64_t transitions, v1::Spec spec = LineSpec()) {
  spec.set_retention(transitions);
  return spec;
}

v1::Store Trimmed(const Site& site, const std::string& store) {
  site.Settled(store);
  Must(site[store]->Snapshot(""));
  return site.Settled(store);
}

// Of "c"'s 20 batches, the last 4 are left.
void ExpectTheLastBatches(const Site& site, const std::string& store) {
  for (const uint64_t sequence : {1, 2, 16, 17, 20})
    Must(site.Submit(LineBatch(store, "c", sequence)));
  v1::SubmitRequest impostor = LineBatch(store, "other", 1);
  impostor.set_client_id("c");
  EXPECT_TRUE(Fails(site.Submit(impostor), Code::kAlreadyExists, "continue with 21"));
  EXPECT_TRUE(Fails(site.Submit(LineBatch(store, "c", 22)), Code::kFailedPrecondition, "gap"));
  const v1::Store status = site.Settled(store);
  EXPECT_EQ(status.transitions(), 100);
  EXPECT_EQ(status.learned(), 100);
  EXPECT_EQ(status.dropped(), 80);
  uint64_t sequence = 17;
  Must(ReadSelection(*site[store], {}, [&](const v1::ReadTransitionsResponse& batch) {
    EXPECT_EQ(batch.first_position(), (sequence - 1) * kLineBatch);
    EXPECT_EQ(batch.transitions(0).state(0),
              LineBatch("", "c", sequence++).transitions(0).state(0));
    return true;
  }));
  EXPECT_EQ(sequence, 21);
  EXPECT_TRUE(site.Sound(store));
}

TEST(Retention, IsOffByDefault) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20);
  EXPECT_EQ(Trimmed(site, "s").dropped(), 0);
  EXPECT_EQ(site.Audit("s").transitions, 100);
}

TEST(Retention, KeepsPositionsAndRepeatsThroughRestartsAndCopies) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 20, Retaining(20));
  const double width = Trimmed(*site, "s").average_width();
  ExpectTheLastBatches(*site, "s");
  site.emplace(scratch / "data");
  ExpectTheLastBatches(*site, "s");
  EXPECT_EQ(site->Settled("s").average_width(), width);

  Must(site->Import("imported", site->Export("s")));
  ExpectTheLastBatches(*site, "imported");
  EXPECT_EQ(site->Settled("imported").average_width(), width);
  const Site backup(Must(Backup(site->registry(), "b", Never)).path());
  ExpectTheLastBatches(backup, "s");
  EXPECT_EQ(backup.Settled("s").average_width(), width);
  Must(site->Update("s", Retaining(20, LineSpec(2))));
  ExpectTheLastBatches(*site, "s");
}

TEST(Retention, NewLabelsKeepWhatWasLearnedThroughACrashAndAnExport) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20, Retaining(20));
  const double width = Trimmed(site, "s").average_width();
  const std::shared_ptr<const Estimate> estimate = site["s"]->view()->estimate;
  v1::Spec spec = Retaining(100'000);
  spec.mutable_state(0)->set_unit("m");
  Must(site.Update("s", spec));
  const v1::Store status = site.Settled("s");
  EXPECT_EQ(status.average_width(), width);
  EXPECT_EQ(site["s"]->view()->estimate, estimate);

  // A backup has the snapshots as they are, as a crash leaves them.
  const Site copy(Must(Backup(site.registry(), "b", Never)).path());
  Must(copy.Import("imported", site.Export("s")));
  for (const char* store : {"s", "imported"}) {
    const v1::Store copied = copy.Settled(store);
    EXPECT_EQ(copied.spec().retention(), 100'000);
    EXPECT_EQ(copied.average_width(), width);
    EXPECT_EQ(copied.latest_version(), status.latest_version());
    EXPECT_TRUE(copy.Sound(store));
  }
}

TEST(Retention, NeitherNewLabelsNorAnExportLiftARefutation) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20, Retaining(20));
  Trimmed(site, "s");
  v1::SubmitRequest contradiction = LineBatch("s", "other", 1);
  contradiction.mutable_transitions(0)->set_reward(50);
  Must(site.Submit(contradiction));
  Must(site.Import("early", site.Export("s")));
  EXPECT_EQ(site.Settled("early").guarantee(), v1::GUARANTEE_REFUTED);
  site.Feed("s", 21, 30);
  EXPECT_GE(Trimmed(site, "s").dropped(), 105);
  Must(site.Update("s", Retaining(1000)));
  Must(site.Import("late", site.Export("s")));
  EXPECT_EQ(site.Settled("s").guarantee(), v1::GUARANTEE_REFUTED);
  EXPECT_EQ(site.Settled("late").guarantee(), v1::GUARANTEE_REFUTED);
}

TEST(Retention, RemembersAClientWhoseBatchesAreAllGone) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 3, Retaining(20));
  for (const uint64_t sequence : {1, 2, 3, 4, 5}) Must(site.Submit(LineBatch("s", "d", sequence)));
  EXPECT_EQ(Trimmed(site, "s").dropped(), 20);
  site.Feed("s", 1, 4);
  EXPECT_EQ(site.Settled("s").transitions(), 45);
}

TEST(Retention, DropsNothingThatHasNotBeenLearned) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 2, Retaining(20));
  site.Settled("s");
  const Blockade stalled(site.registry().host().learners, Site::Options().learner_threads);
  site.Feed("s", 3, 20);
  Must(site["s"]->Snapshot(""));
  EXPECT_EQ(site["s"]->log()->dropped(), 10);
}

TEST(Retention, BoundsTheFileWithoutBeingAsked) {
  const Scratch scratch;
  const Site site(scratch / "data");
  v1::Spec spec = Retaining(2000);
  spec.clear_assumption();
  spec.set_window(200);
  site.Feed("s", 1, 0, spec);
  auto pages_after = [&, sequence = uint64_t{0}](int batches) mutable {
    while (batches-- > 0) {
      Must(site.Submit(LineBatch("s", "c", ++sequence, 1000)));
      if (sequence % 5 == 0) Trimmed(site, "s");
    }
    return SQLite::Database(scratch / "data/stores/1.log.db")
        .execAndGet("PRAGMA page_count")
        .getInt();
  };
  const int early = pages_after(10);
  EXPECT_LT(pages_after(31), 1.2 * early);
  EXPECT_TRUE(Eventually([&] { return site["s"]->log()->dropped() == 39'000; }));
}

TEST(Retention, DoesNotReviveARefutedDeclaration) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 2, Retaining(20));
  site.Settled("s");
  Must(site["s"]->Snapshot("innocent"));
  v1::SubmitRequest contradiction = LineBatch("s", "other", 1);
  contradiction.mutable_transitions(0)->set_reward(50);
  Must(site.Submit(contradiction));
  site.Feed("s", 3, 10);
  EXPECT_EQ(Trimmed(site, "s").dropped(), 35);
  Must(site.Update("s", Retaining(20, LineSpec(2))));
  EXPECT_EQ(site.Settled("s").guarantee(), v1::GUARANTEE_CERTIFIED);
  Must(RestoreSnapshot(site.registry(), *site["s"], "innocent", "restored"));
  EXPECT_EQ(site.Settled("restored").guarantee(), v1::GUARANTEE_REFUTED);
  Must(site.Update("s", Retaining(30)));
  EXPECT_EQ(site.Settled("s").guarantee(), v1::GUARANTEE_REFUTED);
}

TEST(Retention, DroppedTransitionsCanStillBeUnlearned) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20, Retaining(20));
  const double width = Trimmed(site, "s").average_width();
  v1::Selection early;
  early.mutable_positions()->set_last(9);
  Must(Exclude(*site["s"], early));
  const v1::Store status = site.Settled("s");
  EXPECT_EQ(status.excluded(), 10);
  EXPECT_GT(status.average_width(), width);
  Must(Include(*site["s"], {}));
  EXPECT_EQ(site.Settled("s").excluded(), 0);
}

TEST(Retention, ASnapshotOlderThanTheLogRestoresWhatItLearned) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 10, Retaining(20));
  const double width = site.Settled("s").average_width();
  Must(site["s"]->Snapshot("early"));
  site.Feed("s", 11, 20);
  Trimmed(site, "s");
  Must(RestoreSnapshot(site.registry(), *site["s"], "early", "restored"));
  const v1::Store status = site.Settled("restored");
  EXPECT_EQ(status.transitions(), 50);
  EXPECT_EQ(status.dropped(), 50);
  EXPECT_EQ(status.average_width(), width);
  Must(site.Submit(LineBatch("restored", "d", 1)));
  EXPECT_EQ(site.Settled("restored").learned(), 55);
  EXPECT_TRUE(site.Sound("restored"));
}

TEST(Retention, IsNoLossToASalvage) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 20, Retaining(20));
  Trimmed(*site, "s");
  site.reset();
  Damage(scratch / "data/stores/1.log.db", MarkOf(18));
  site.emplace(scratch / "data");
  ASSERT_TRUE(Eventually([&] { return !site->Get("s").ok(); }));
  v1::SalvageStoreRequest request;
  request.set_store("s");
  EXPECT_THAT(Must(Salvage(site->registry(), request)).lost(),
              ::testing::ElementsAre("transitions 85 to 89"));
  site->Feed("s", 1, 20);
  EXPECT_EQ(site->Settled("s").transitions(), 100);
}

TEST(Retention, PowerCutWhilePinningAndDroppingLosesNoPinAndLetsNoRepeatIn) {
  for (int call = 0; !HasFailure(); call += 3) {
    SCOPED_TRACE(call);
    const Scratch scratch(kInMemory);
    FaultyDisk disk;
    std::string pinned;
    {
      const Site site(scratch / "before");
      site.Feed("s", 1, 8, Retaining(20));
      site.Settled("s");
      disk.PlanPowerCut(disk.calls() + call, scratch / "before", scratch / "after",
                        call % 2 == 0 ? 0 : call);
      const std::shared_ptr<Store> store = Must(site.registry().Find("s"));
      pinned = PinVersion(*store, {}).value_or(v1::Version()).id();
      store->Snapshot("").status().IgnoreError();
    }
    const bool whole = disk.failures() == 0;
    disk.CutPower();
    disk.Heal();
    const Site site(scratch / "after");
    site.Feed("s", 1, 9);
    const v1::Store status = site.Settled("s");
    EXPECT_EQ(status.transitions(), 45);
    EXPECT_THAT(status.problems(), ::testing::IsEmpty());
    EXPECT_TRUE(pinned.empty() || status.live_pin() == pinned);
    if (!whole) continue;
    EXPECT_GE(status.dropped(), 20);
    EXPECT_FALSE(pinned.empty());
    break;
  }
}

}  // namespace
}  // namespace qbound::testing
