#include "client/loop.h"

#include <cmath>
#include <random>
#include <thread>

#include "client/local_policy.h"
#include "client/writer.h"
#include "tests/client/line_store.h"

namespace qbound::client {
namespace {

using Numbers = std::vector<double>;

class DeviceTest : public LineStore {
 protected:
  void Update(const v1::Spec& spec) const {
    v1::UpdateStoreRequest request;
    request.set_store("line");
    *request.mutable_spec() = spec;
    ASSERT_EQ(client_.UpdateStore(request).status(), absl::OkStatus());
  }

  void Train(int transitions) {
    Writer writer(client_, "line");
    for (int i = 0; i < transitions; ++i) {
      ASSERT_EQ(writer.Write(line_.Simulate(line_.RandomPoint(random_))), absl::OkStatus());
    }
    ASSERT_EQ(writer.Flush(), absl::OkStatus());
    v1::SettleRequest request;
    request.set_store("line");
    ASSERT_EQ(client_.Settle(request).status(), absl::OkStatus());
  }

  std::vector<v1::Transition> Log(const std::string& store) const {
    v1::ReadTransitionsRequest request;
    request.set_store(store);
    std::vector<v1::Transition> log;
    const auto collect = [&](const v1::ReadTransitionsResponse& batch) {
      log.insert(log.end(), batch.transitions().begin(), batch.transitions().end());
    };
    EXPECT_EQ(client_.ReadTransitions(request, collect), absl::OkStatus());
    return log;
  }

  static void Await(const std::function<bool()>& condition) {
    while (!condition()) std::this_thread::sleep_for(5ms);
  }

  plants::Random random_{1};
};

TEST(Layout, WrapsAnglesExactly) {
  std::mt19937_64 random(1);
  for (const double width : {360.0, 6.283185307179586, 1e-3}) {
    const QbDimension axis{.lo = 0, .hi = width, .periodic = 1};
    for (int k = 0; k < 10'000; ++k) {
      const double turns = k < 100 ? (k - 50) / 2.0 : std::normal_distribution(0.0, 1e5)(random);
      ASSERT_EQ(QbDifference(&axis, turns * width, 0), std::remainder(turns * width, width));
    }
  }
}

TEST_F(DeviceTest, ALoopKeepsThePastAndLogsWhatWasAppliedThroughAHungServer) {
  v1::CreateStoreRequest create;
  create.set_store("late");
  *create.mutable_spec() = line_.spec;
  create.mutable_spec()->clear_value_slopes();
  create.mutable_spec()->set_delay(2);
  create.mutable_spec()->set_reward("-1");
  ASSERT_EQ(client_.CreateStore(create).status(), absl::OkStatus());
  const LoopOptions options{
      .max_deviation = {0.5}, .max_change = {0.1}, .timeout = 500ms, .policy = v1::POLICY_EXPLORE};
  const auto loop = Loop::Open(client_, "late", options).value();

  Numbers sent = {0};
  ASSERT_EQ(loop->Start(Numbers{StateOf(0)}, sent), absl::OkStatus());
  for (int i = 0; i < 20; ++i) {
    if (i == 10) Freeze();
    const Decision decision = loop->Act(Numbers{0.3});
    if (i == 10) {
      Thaw();
      EXPECT_THAT(decision.reply.status(), HasCode(absl::StatusCode::kDeadlineExceeded));
      EXPECT_NEAR(decision.action[0], std::clamp(0.3, sent.back() - 0.1, sent.back() + 0.1), 1e-15);
    }
    EXPECT_LE(std::abs(decision.action[0] - sent.back()), 0.1);
    const Numbers overridden = i == 15 ? Numbers{0.125} : Numbers{};
    sent.push_back(i == 15 ? 0.125 : decision.action[0]);
    ASSERT_EQ(loop->Observe(Numbers{StateOf(i + 1)}, {.applied = overridden}), absl::OkStatus());
  }
  ASSERT_EQ(loop->Flush(), absl::OkStatus());
  const std::vector<v1::Transition> log = Log("late");
  ASSERT_EQ(log.size(), 18);  // the first two steps have a guessed past
  for (int i = 2; i < 20; ++i) {
    EXPECT_THAT(log[i - 2].state(), ::testing::ElementsAre(StateOf(i), sent[i], sent[i - 1]));
    EXPECT_THAT(log[i - 2].action(), ::testing::ElementsAre(sent[i + 1]));
  }
}

TEST_F(DeviceTest, ABadReadingCostsALoopOnlyTheStepsThatTouchIt) {
  EXPECT_THAT(Loop::Open(client_, "line", {}).status(),
              HasCode(absl::StatusCode::kInvalidArgument));
  const auto loop = Loop::Open(client_, "line", {.max_deviation = {0}, .timeout = 30s}).value();
  const Numbers baseline = {0.5};
  EXPECT_THAT(loop->Act(baseline).reply.status(), HasCode(absl::StatusCode::kFailedPrecondition));
  ASSERT_EQ(loop->Start(Numbers{StateOf(0)}), absl::OkStatus());
  for (const auto& [reading, logged] :
       {std::pair(0.2, true), {NAN, false}, {StateOf(1), false}, {0.5, true}}) {
    EXPECT_EQ(loop->Act(baseline).action, baseline);
    EXPECT_EQ(loop->Observe(Numbers{reading}, {.reward = 0}).ok(), logged);
  }
  loop->Act(baseline);
  EXPECT_THAT(loop->Observe(Numbers{0.6}), HasCode(absl::StatusCode::kInvalidArgument));
  ASSERT_EQ(loop->Flush(), absl::OkStatus());
  ExpectLogOfSteps(2);
}

TEST_F(DeviceTest, ABadBaselineKeepsTheLimitsAndCostsOneQuery) {
  const LoopOptions options{.max_deviation = {2}, .max_change = {0.25}, .timeout = 30s};
  const auto loop = Loop::Open(client_, "line", options).value();
  ASSERT_EQ(loop->Start(Numbers{0}, Numbers{0.625}), absl::OkStatus());
  for (const auto& [baseline, action] :
       {std::pair(Numbers{5}, 0.875), {Numbers{NAN}, 0.875}, {Numbers{5}, 1}, {Numbers{0, 0}, 1}}) {
    const Decision decision = loop->Act(baseline);
    EXPECT_THAT(decision.reply.status(), HasCode(absl::StatusCode::kInvalidArgument));
    EXPECT_EQ(decision.action, Numbers{action});
    EXPECT_EQ(loop->Observe(Numbers{0}, {.reward = 0}), absl::OkStatus());
  }
  EXPECT_EQ(loop->Act(Numbers{0.5}).reply.status(), absl::OkStatus());
}

TEST_F(DeviceTest, ALocalPolicyActsAsTheServerDoesAndOutlivesIt) {
  EXPECT_THAT(LocalPolicy::Open(client_, "line").status(),
              HasCode(absl::StatusCode::kFailedPrecondition));
  Train(200);
  auto local = LocalPolicy::Open(client_, "line", {.period = 5ms}).value();
  const std::shared_ptr<const FrozenPolicy> first = local->current();
  for (int i = 0; i < 50; ++i) {
    const v1::Point point = line_.RandomPoint(random_);
    v1::ActRequest request;
    request.set_store("line");
    request.set_policy(v1::POLICY_ESTIMATE);
    *request.mutable_state() = point.state();
    *request.mutable_baseline() = point.action();
    request.add_max_deviation(i / 25.0);
    const v1::ActResponse reply = client_.Act(request).value();
    const Answer answer = first
                              ->Act({.state = Numbers{point.state(0)},
                                     .baseline = Numbers{point.action(0)},
                                     .max_deviation = Numbers{i / 25.0}})
                              .value();
    EXPECT_EQ(answer.action()[0], reply.action(0));
    EXPECT_EQ(first->version(), reply.version());
  }
  EXPECT_TRUE(first->Act({Numbers{50}})->unlearned);
  EXPECT_THAT(first->Act({Numbers{0, 0}}).status(), HasCode(absl::StatusCode::kInvalidArgument));

  const auto action = [&] { return local->current()->Act({Numbers{0.5}})->action()[0]; };
  server_.Stop(SIGKILL);
  Await([&] { return !local->problem().ok(); });
  EXPECT_LT(action(), -0.9);
  server_.Start();
  v1::Spec spec = line_.spec;
  spec.set_reward("next_" + spec.state(0).name());
  Update(spec);
  Await([&] { return action() > 0.9; });
  Freeze();
  std::this_thread::sleep_for(20ms);
  local.reset();  // does not wait for the call that hangs
  Thaw();
}

}  // namespace
}  // namespace qbound::client
