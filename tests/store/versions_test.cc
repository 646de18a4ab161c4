// Pins: the same answers whatever happens to the store, and never a false certificate.
#include "server/store/versions/versions.h"

#include "server/store/copies/backup.h"
#include "server/store/copies/salvage.h"
#include "server/store/limits.h"
#include "server/store/log/selection.h"
#include "server/store/queries/answers.h"
#include "server/store/versions/comparison.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

absl::StatusOr<v1::Version> PinAs(const Site& site, const std::string& name) {
  v1::PinVersionRequest request;
  request.set_name(name);
  site.Settled("s");
  return PinVersion(*site["s"], request);
}

absl::StatusOr<v1::ActResponse> ActAt(Store& store, double x, v1::ActRequest request = {}) {
  request.add_state(x);
  v1::ActResponse reply;
  QB_RETURN_IF_ERROR(Answer(store, request, reply));
  return reply;
}

// The bytes of many replies, or of their actions and estimates alone.
std::string LiveAnswers(const Site& site, const std::string& store, bool whole = true) {
  std::string bytes;
  for (int k = -20; k <= 20; ++k) {
    for (const v1::Policy policy : {v1::POLICY_UNSPECIFIED, v1::POLICY_LOWER}) {
      v1::ActRequest request;
      request.set_policy(policy);
      v1::ActResponse reply = Must(ActAt(*site[store], k / 20.0, request));
      if (!whole) {
        reply.clear_guarantee();
        reply.clear_regret_bound();
        reply.mutable_value()->clear_lower();
        reply.mutable_value()->clear_upper();
      }
      bytes += reply.SerializeAsString();
    }
  }
  return bytes;
}

void ExpectWithheld(const Site& site, v1::Guarantee guarantee) {
  const v1::ActResponse reply = Must(ActAt(*site["s"], 0.5));
  EXPECT_EQ(reply.guarantee(), guarantee);
  EXPECT_FALSE(reply.value().has_lower() || reply.value().has_upper() || reply.has_regret_bound());
  v1::EvaluateResponse values;
  Must(Answer(*site["s"], LinePoints("s"), Never, values));
  EXPECT_EQ(values.guarantee(), guarantee);
  EXPECT_FALSE(values.values(0).has_lower() || values.values(0).has_upper());
  v1::ActRequest floored;
  floored.set_floor(-5);
  EXPECT_TRUE(Fails(ActAt(*site["s"], 0.5, floored), Code::kFailedPrecondition, "withheld"));
}

// Learns until the latest version is another.
void LearnMore(const Site& site, uint64_t& sequence) {
  const std::string before = site.Settled("s").latest_version();
  while (site.Settled("s").latest_version() == before) {
    ++sequence;
    site.Feed("s", sequence, sequence);
  }
}

TEST(Pins, AnswerTheSameThroughLearningPruningRestartsAndCopies) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 6);
  site->Settled("s");
  const std::string answers = LiveAnswers(*site, "s");
  const v1::Version pin = Must(PinAs(*site, "early"));
  EXPECT_TRUE(pin.live());
  EXPECT_EQ(LiveAnswers(*site, "s"), answers);

  site->Feed("s", 7, 40);
  const v1::Store status = site->Settled("s");
  EXPECT_EQ(status.live_version(), pin.id());
  EXPECT_NE(status.latest_version(), pin.id());
  for (int k = 0; k < 4; ++k) Must((*site)["s"]->Snapshot(""));
  v1::Spec spec = LineSpec();
  spec.set_retention(20);
  Must(site->Update("s", spec));
  site->Settled("s");
  Must((*site)["s"]->Snapshot(""));
  EXPECT_EQ(site->Settled("s").dropped(), 180);
  EXPECT_EQ(LiveAnswers(*site, "s"), answers);

  site.emplace(scratch / "data");
  EXPECT_EQ(LiveAnswers(*site, "s"), answers);
  v1::EvaluateResponse values;
  Must(Answer(*(*site)["s"], LinePoints("s"), Never, values));
  EXPECT_TRUE(ContainsLineValues(LinePoints("s"), values));
  EXPECT_EQ(values.version(), pin.id());

  Must(site->Import("imported", site->Export("s")));
  EXPECT_EQ(LiveAnswers(*site, "imported"), answers);
  EXPECT_EQ(site->Export("imported"), site->Export("s"));
  const Site backup(Must(Backup(site->registry(), "b", Never)).path());
  EXPECT_EQ(LiveAnswers(backup, "s"), answers);
}

TEST(Pins, KeepTheirActionsButLoseTheirBoundsWhenNothingVouchesForThem) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 10);
  Must(PinAs(*site, "early"));
  const std::string whole = LiveAnswers(*site, "s");
  const std::string actions = LiveAnswers(*site, "s", false);

  Must(site->Update("s", LineSpec(2)));
  ExpectWithheld(*site, v1::GUARANTEE_NONE);
  EXPECT_EQ(LiveAnswers(*site, "s", false), actions);
  Must(site->Update("s", LineSpec()));
  EXPECT_EQ(LiveAnswers(*site, "s"), whole);

  v1::Selection first;
  first.mutable_positions()->set_last(0);
  Must(Exclude(*(*site)["s"], first));
  ExpectWithheld(*site, v1::GUARANTEE_NONE);
  Must(Include(*(*site)["s"], first));

  v1::SubmitRequest contradiction = LineBatch("s", "other", 1);
  contradiction.mutable_transitions(0)->set_reward(50);
  Must(site->Submit(contradiction));
  ASSERT_EQ(site->Settled("s").guarantee(), v1::GUARANTEE_REFUTED);
  ExpectWithheld(*site, v1::GUARANTEE_REFUTED);

  // Not even for the moment that the learners need to meet the conflict again.
  {
    const Blockade stalled(site->registry().host().learners, Site::Options().learner_threads);
    Must(site->Update("s", LineSpec(2)));
    Must(site->Update("s", LineSpec()));
    ExpectWithheld(*site, v1::GUARANTEE_REFUTED);
  }
  site.emplace(scratch / "data");
  ExpectWithheld(*site, v1::GUARANTEE_REFUTED);
  EXPECT_EQ(LiveAnswers(*site, "s", false), actions);
}

TEST(Pins, ArePromotedRolledBackAndDeleted) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 0);
  EXPECT_TRUE(Fails(PinAs(*site, "a"), Code::kFailedPrecondition, "no policy yet"));
  uint64_t sequence = 0;
  LearnMore(*site, sequence);
  const auto store = [&] { return (*site)["s"]; };
  const v1::Version a = Must(PinAs(*site, "a"));
  EXPECT_EQ(Must(PinAs(*site, "a")).id(), a.id());
  EXPECT_TRUE(Fails(PinAs(*site, "again"), Code::kAlreadyExists, "as 'a'"));
  EXPECT_TRUE(Fails(PinAs(*site, "latest"), Code::kInvalidArgument));
  EXPECT_TRUE(Fails(RollBackVersion(*store()), Code::kFailedPrecondition));
  LearnMore(*site, sequence);
  EXPECT_TRUE(Fails(PinAs(*site, "a"), Code::kAlreadyExists));
  const v1::Version b = Must(PinAs(*site, "b"));
  EXPECT_FALSE(b.live());
  EXPECT_EQ(Must(ActAt(*store(), 0)).version(), a.id());

  EXPECT_EQ(Must(PromoteVersion(*store(), b.id())).name(), "b");
  LearnMore(*site, sequence);
  const std::string gone = site->Settled("s").latest_version();
  LearnMore(*site, sequence);
  EXPECT_TRUE(Fails(PromoteVersion(*store(), gone), Code::kNotFound));
  const v1::Version c = Must(PromoteVersion(*store(), "latest"));
  EXPECT_EQ(c.name(), c.id());
  EXPECT_TRUE(Fails(UnpinVersion(*store(), c.id()), Code::kFailedPrecondition, "live"));
  Must(UnpinVersion(*store(), "b"));

  site.emplace(scratch / "data");
  EXPECT_EQ(Must(RollBackVersion(*store())).name(), "a");
  EXPECT_EQ(Must(UnpinVersion(*store(), "")).name(), "");
  LearnMore(*site, sequence);
  EXPECT_EQ(Must(ActAt(*store(), 0)).version(), site->Settled("s").latest_version());
  EXPECT_EQ(Must(RollBackVersion(*store())).name(), "a");
  EXPECT_EQ(ListVersions(*store()).size(), 3);

  Must(site->registry().Delete("s"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "data/stores"));
}

TEST(Pins, AreChargedToTheBudgetAndRefusedPastIt) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 4);
  uint64_t sequence = 4;
  const uint64_t before = site.Settled("s").memory_bytes();
  const v1::Version first = Must(PinAs(site, "first"));
  EXPECT_GT(first.memory_bytes(), 0);
  EXPECT_EQ(site.Settled("s").memory_bytes(), before + first.memory_bytes());
  absl::Status pinned;
  for (int k = 0; pinned.ok() && k <= limits::kPins; ++k) {
    LearnMore(site, sequence);
    pinned = PinAs(site, "").status();
  }
  EXPECT_TRUE(Fails(pinned, Code::kResourceExhausted, "unpin"));
  const v1::Store status = site.Settled("s");
  EXPECT_LE(status.memory_bytes(), status.memory_budget_bytes());
  const Host& host = site.registry().host();
  EXPECT_EQ(host.prover_bytes + host.estimator_bytes, status.memory_bytes());
}

TEST(Pins, ThatAreDamagedRefuseToAnswerAndNoOtherStandsIn) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 10);
  const std::string id = Must(PinAs(*site, "early")).id();
  site.reset();
  Damage(scratch / "data/stores/1.pins.db", id);
  site.emplace(scratch / "data");
  EXPECT_TRUE(Fails(ActAt(*(*site)["s"], 0), Code::kDataLoss, "pin 'early'"));
  EXPECT_THAT(site->Settled("s").problems(), ::testing::Contains(::testing::HasSubstr("'early'")));
  site->Feed("s", 11, 12);
  site->Settled("s");
  Must(PromoteVersion(*(*site)["s"], "latest"));
  EXPECT_TRUE(Fails(RollBackVersion(*(*site)["s"]), Code::kDataLoss));
  Must(UnpinVersion(*(*site)["s"], "early"));
  EXPECT_TRUE(site->Settled("s").problems().empty());
  Must(ActAt(*(*site)["s"], 0));
}

TEST(Pins, SurviveTheSalvageOfTheirLog) {
  const Scratch scratch;
  std::optional<Site> site(scratch / "data");
  site->Feed("s", 1, 10);
  Must(PinAs(*site, "early"));
  const std::string answers = LiveAnswers(*site, "s");
  site.reset();
  Damage(scratch / "data/stores/1.log.db", MarkOf(10));
  site.emplace(scratch / "data");
  v1::SalvageStoreRequest request;
  request.set_store("s");
  Must(Salvage(site->registry(), request));
  EXPECT_EQ(LiveAnswers(*site, "s"), answers);
}

TEST(Pins, ComparisonFindsAnOppositeGoalWorse) {
  const Scratch scratch;
  const Site site(scratch / "data");
  v1::Spec spec = LineSpec();
  spec.clear_assumption();
  spec.set_reward("abs(next_x)");
  site.Feed("s", 1, 60, spec);
  Must(PinAs(site, "outward"));
  v1::CompareVersionsResponse same;
  Must(CompareVersions(*site["s"], {}, Never, same));
  EXPECT_EQ(same.differing(), 0);
  EXPECT_EQ(same.mean_gain(), 0);

  Must(site.Update("s", LineSpec()));
  site.Settled("s");
  v1::CompareVersionsResponse reply;
  Must(CompareVersions(*site["s"], {}, Never, reply));
  EXPECT_EQ(reply.states(), 300);
  EXPECT_GT(reply.differing(), 270);
  EXPECT_GT(reply.mean_difference(0), 1.5);
  EXPECT_GT(reply.mean_gain(), 0.2);
  EXPECT_TRUE(reply.has_certainly_worse());
  EXPECT_EQ(reply.certainly_worse(), 0);
}

}  // namespace
}  // namespace qbound::testing
