// Power cuts, failing calls and a full disk.
#include "server/store/queries/control_session.h"
#include "tests/storage/faulty_disk.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

constexpr int kShards = 4;

// What a user was told during a short life of a server, and so may rely on afterwards.
class Story {
 public:
  // Tries each step twice, and goes on whatever comes of it.
  void Live(const std::filesystem::path& directory) {
    auto registry = Registry::Open(directory, Site::Options());
    if (!registry.ok()) registry = Registry::Open(directory, Site::Options());
    if (!registry.ok()) return;
    const Site site(*std::move(registry));
    Create(site, "kept", LineSpec());
    Write(site, "kept");
    OnStore(site, "kept", [](Store& store) { return store.Snapshot("").status(); });
    updated_ = Twice([&] { return site.Update("kept", LineSpec(2)); });
    Write(site, "kept");

    Create(site, "doomed", LineSpec());
    Write(site, "doomed");
    acknowledged_.erase("doomed");
    deleted_ = site.registry().Delete("doomed").ok();
    Write(site, "doomed");  // if this is acknowledged, the store must stay

    Create(site, "false", FalseLineSpec());
    Write(site, "false");
    OnStore(site, "false", [this](Store& store) {
      QB_RETURN_IF_ERROR(store.Settle([&] { return given_up(); }));
      const v1::Store status = store.Describe(false);
      refuted_ = status.guarantee() == v1::GUARANTEE_REFUTED && status.problems().empty();
      return absl::OkStatus();
    });
    site.registry().Shutdown();
  }

  void Check(const std::filesystem::path& directory) const {
    // From the catalogue, as the learners would soon find the refutation again.
    for (const auto& entry : Must(Must(storage::DataDirectory::Open(directory))->List())) {
      EXPECT_FALSE(deleted_ && entry.name == "doomed");
      EXPECT_FALSE(refuted_ && entry.name == "false" && !Must(entry.record).has_refutation());
    }
    const Site site(directory);
    for (const auto& store : site.registry().List()) Must(store->AwaitReady(Never));
    for (const auto& [store, batches] : acknowledged_) {
      EXPECT_GE(site.Audit(store).last["c"], batches) << store;
    }
    if (!acknowledged_.contains("kept")) return;
    site.Feed("kept", 1, 3);
    EXPECT_EQ(site.Audit("kept").transitions, 3 * kLineBatch);
    const v1::Store status = site.Settled("kept");
    EXPECT_TRUE(!updated_ || status.spec().value_slopes().slopes(0) == 10);
    EXPECT_TRUE(site.Sound("kept"));
  }

  bool refuted() const { return refuted_; }
  uint64_t acknowledged(const std::string& store) { return acknowledged_[store]; }
  std::function<bool()> given_up = Never;

 private:
  static bool Twice(const std::function<absl::Status()>& step) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (step().ok()) return true;
    }
    return false;
  }

  void Create(const Site& site, const std::string& store, const v1::Spec& spec) {
    if (Twice([&] { return site.registry().Create(store, spec).status(); })) acknowledged_[store];
  }

  void Write(const Site& site, const std::string& store) {
    const uint64_t next = ++sent_[store];
    if (Twice([&] { return site.Submit(LineBatch(store, "c", next)); }))
      acknowledged_[store] = next;
  }

  static void OnStore(const Site& site, const std::string& name,
                      const std::function<absl::Status(Store&)>& step) {
    if (const auto store = site.Get(name); store.ok()) Twice([&] { return step(**store); });
  }

  std::map<std::string, uint64_t> sent_;
  std::map<std::string, uint64_t> acknowledged_;
  bool updated_ = false;
  bool deleted_ = false;
  bool refuted_ = false;
};

// Each takes every kShards-th call, until the story ends before that call comes.
class DiskSweep : public ::testing::TestWithParam<int> {};

TEST_P(DiskSweep, PowerCutAtEachCallLosesNothingAcknowledged) {
  for (int call = GetParam(); !HasFailure(); call += kShards) {
    SCOPED_TRACE(call);
    const Scratch scratch(kInMemory);
    FaultyDisk disk;
    disk.PlanPowerCut(call, scratch / "before", scratch / "after", call % 3 == 0 ? 0 : call);
    Story story;
    story.given_up = [&] { return disk.failures() > 0; };
    story.Live(scratch / "before");
    const bool whole = disk.failures() == 0;
    disk.CutPower();
    disk.Heal();
    story.Check(scratch / "after");
    if (!whole) continue;
    EXPECT_TRUE(story.refuted());
    EXPECT_EQ(story.acknowledged("kept"), 2);
    EXPECT_GT(call, 200);
    RecordProperty("calls", call);
    break;
  }
}

TEST_P(DiskSweep, EachCallFailedInTurnLosesNothingAcknowledged) {
  for (int call = GetParam(); !HasFailure(); call += kShards) {
    SCOPED_TRACE(call);
    const Scratch scratch(kInMemory);
    FaultyDisk disk;
    disk.FailOnce(call, true);
    Story story;
    story.given_up = [&] { return disk.failures() > 0; };
    story.Live(scratch / "data");
    disk.Heal();
    story.Check(scratch / "data");
    if (disk.failures() > 0) continue;
    EXPECT_GT(call, 200);
    break;
  }
}

INSTANTIATE_TEST_SUITE_P(Shard, DiskSweep, ::testing::Range(0, kShards));

TEST(Disk, RepeatOfAnUnsyncedBatchIsSyncedBeforeItIsAcknowledged) {
  const Scratch scratch;
  FaultyDisk disk;
  {
    const Site site(scratch / "data");
    site.Feed("s", 1, 1);
    disk.DieAtNextSync();
    ASSERT_FALSE(site.Submit(LineBatch("s", "c", 2)).ok());
  }
  disk.Heal();
  {
    const Site site(scratch / "data");
    ASSERT_EQ(site.Audit("s").last["c"], 2) << "the page cache should have kept it";
    site.Feed("s", 2, 2);
    disk.PlanPowerCut(disk.calls(), scratch / "data", scratch / "after", 0);
    disk.CutPower();
  }
  disk.Heal();
  EXPECT_EQ(Site(scratch / "after").Audit("s").last["c"], 2);
}

TEST(Disk, FullDiskRefusesSubmissionsAnswersQueriesAndRecovers) {
  const Scratch scratch;
  FaultyDisk disk;
  const Site site(scratch / "data");
  site.Feed("s", 1, 10);
  site.Settled("s");
  disk.Fill();
  EXPECT_TRUE(Fails(site.Submit(LineBatch("s", "c", 11)), Code::kResourceExhausted, "free some"));
  EXPECT_TRUE(Fails(site["s"]->Snapshot(""), Code::kResourceExhausted));
  EXPECT_TRUE(Fails(site.registry().Create("t", LineSpec()), Code::kResourceExhausted));
  EXPECT_TRUE(Fails(site.Update("s", LineSpec(2)), Code::kResourceExhausted));
  EXPECT_THAT(site["s"]->Describe(false).problems(),
              ::testing::Contains(::testing::HasSubstr("disk is full")));
  EXPECT_TRUE(Fails(site.registry().Delete("s"), Code::kResourceExhausted));
  EXPECT_TRUE(site.Sound("s"));
  EXPECT_EQ(site.Audit("s").last["c"], 10);
  disk.Heal();
  site.Feed("s", 11, 12);
  EXPECT_EQ(site.Audit("s").last["c"], 12);
  EXPECT_THAT(site.Settled("s").problems(), ::testing::IsEmpty());
}

TEST(Disk, ControlStreamActsOnAFullDiskAndClaimsNothingDurable) {
  const Scratch scratch;
  FaultyDisk disk;
  const Site site(scratch / "data");
  site.Feed("s", 1, 1);
  site.Settled("s");
  ControlSession session(site.registry(), Never);
  const auto step = [&](uint64_t sequence) {
    v1::ControlRequest request;
    *request.mutable_submit() = LineBatch("s", "c", sequence);
    request.mutable_act()->set_store("s");
    request.mutable_act()->add_state(0.5);
    v1::ControlResponse reply;
    Must(session.Step(request, reply));
    EXPECT_EQ(reply.act().action_size(), 1);
    Must(session.Step({}, reply));
    return reply;
  };
  EXPECT_EQ(step(2).durable_sequence(), 2);
  disk.Fill();
  EXPECT_THAT(step(3).storage_problem(), ::testing::HasSubstr("disk is full"));
  disk.Heal();
  EXPECT_EQ(step(4).durable_sequence(), 2);
  EXPECT_FALSE(session.Finish().ok());
  EXPECT_EQ(step(3).storage_problem(), "");
  EXPECT_EQ(step(4).durable_sequence(), 4);
  EXPECT_EQ(site.Audit("s").last["c"], 4);
}

TEST(Disk, RefutationThatCouldNotBeWrittenIsWrittenLater) {
  const Scratch scratch;
  FaultyDisk disk;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0, FalseLineSpec());
  {
    const Blockade learners(site.registry().host().learners, Site::Options().learner_threads);
    site.Feed("s", 1, 2);
    disk.Fill();
  }
  EXPECT_EQ(site.Settled("s").guarantee(), v1::GUARANTEE_REFUTED);
  const auto recorded = [&] {
    return Must(Must(site.registry().host().directory->List())[0].record).has_refutation();
  };
  EXPECT_FALSE(recorded());
  disk.Heal();
  EXPECT_TRUE(Eventually(recorded));
}

TEST(Disk, StoreThatCouldNotBeOpenedComesUpOnceTheDiskWorks) {
  const Scratch scratch;
  FaultyDisk disk;
  Site(scratch / "data").Feed("s", 1, 3);
  disk.DieAtNextSync();
  const Site site(scratch / "data");
  EXPECT_TRUE(Fails(site.Get("s"), Code::kUnavailable, "'s' is down"));
  disk.Heal();
  ASSERT_TRUE(Eventually([&] { return site.Get("s").ok(); }));
  EXPECT_EQ(site.Audit("s").last["c"], 3);
}

}  // namespace
}  // namespace qbound::testing
