#include "client/controller.h"

#include <sys/resource.h>

#include "tests/client/line_store.h"

namespace qbound::client {
namespace {

class ControllerTest : public LineStore {
 protected:
  Decision Explore(double state, Duration timeout = 30s) {
    return controller_.Act(std::vector{state}, fallback_, timeout, v1::POLICY_EXPLORE);
  }

  // As a full disk does, this fails the server's writes.
  void LimitFileSize(rlim_t bytes) const {
    const rlimit limit = {bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(server_.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  }

  const std::vector<double> fallback_ = {42};
  Controller controller_{client_, "line", {.capacity = 2000}};
};

TEST_F(ControllerTest, LosesAndDoublesNothingThroughRestarts) {
  for (int i = 0; i < 1000; ++i) {
    const bool down = i % 300 >= 290;
    if (i % 300 == 290) server_.Stop(i < 600 ? SIGKILL : SIGTERM);
    if (i % 300 == 0 && i > 0) server_.Start();
    const Decision decision = Explore(StateOf(i), down ? 2ms : 30s);
    ASSERT_EQ(decision.reply.ok(), !down) << i << decision.reply.status();
    ASSERT_EQ(decision.action == fallback_, down);
    ASSERT_EQ(controller_.Record(Step(i)), absl::OkStatus());
  }
  ASSERT_EQ(controller_.Flush(), absl::OkStatus());
  ExpectLogOfSteps(1000);
}

TEST_F(ControllerTest, AHungServerGivesTheFallbackAndItsLateReplyIsDropped) {
  // With no deviation allowed, a reply repeats its own request's baseline.
  const auto ask = [&](double baseline, Duration timeout) {
    v1::ActRequest request;
    request.add_state(0);
    request.set_policy(v1::POLICY_EXPLORE);
    request.add_baseline(baseline);
    request.add_max_deviation(0);
    return controller_.Act(request, fallback_, timeout);
  };
  ASSERT_EQ(ask(0.25, 30s).action, std::vector{0.25});
  Freeze();
  const Decision late = ask(0.5, 50ms);
  EXPECT_EQ(late.action, fallback_);
  EXPECT_THAT(late.reply.status(), HasCode(absl::StatusCode::kDeadlineExceeded));
  Thaw();
  EXPECT_EQ(ask(0.75, 30s).action, std::vector{0.75});
}

TEST_F(ControllerTest, ARefusedQuestionCostsNoTransition) {
  ASSERT_EQ(controller_.Record(Step(0)), absl::OkStatus());
  const Decision refused = controller_.Act(std::vector{0.0, 0.0}, fallback_, 30s);
  EXPECT_EQ(refused.action, fallback_);
  EXPECT_THAT(refused.reply.status(), HasCode(absl::StatusCode::kInvalidArgument));
  ASSERT_EQ(controller_.Record(Step(1)), absl::OkStatus());
  EXPECT_EQ(Explore(0).reply.status(), absl::OkStatus());
  ASSERT_EQ(controller_.Flush(), absl::OkStatus());
  ExpectLogOfSteps(2);
}

TEST_F(ControllerTest, AnInvalidStepIsDroppedAndReportedAndControlGoesOn) {
  ASSERT_EQ(controller_.Record(Step(0)), absl::OkStatus());
  ASSERT_EQ(Explore(0).reply.status(), absl::OkStatus());
  v1::Transition too_long = Step(1);
  too_long.add_action(0);
  ASSERT_EQ(controller_.Record(too_long), absl::OkStatus());
  EXPECT_THAT(Explore(0).reply.status(), HasCode(absl::StatusCode::kInvalidArgument));
  ASSERT_EQ(controller_.Record(Step(1)), absl::OkStatus());
  EXPECT_EQ(Explore(0).reply.status(), absl::OkStatus());
  EXPECT_THAT(controller_.Flush(), HasCode(absl::StatusCode::kInvalidArgument));
  EXPECT_EQ(controller_.Flush(), absl::OkStatus());
  ExpectLogOfSteps(2);
}

TEST_F(ControllerTest, ActsThroughAFullDiskAndStoresAllAfterwards) {
  LimitFileSize(1);
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(Explore(0).reply.status(), absl::OkStatus());
    ASSERT_EQ(controller_.Record(Step(i)), absl::OkStatus());
  }
  EXPECT_THAT(controller_.Flush(100ms), HasCode(absl::StatusCode::kDeadlineExceeded));
  EXPECT_EQ(controller_.pending(), 100);
  LimitFileSize(RLIM_INFINITY);
  ASSERT_EQ(controller_.Flush(), absl::OkStatus());
  ExpectLogOfSteps(100);
}

TEST_F(ControllerTest, AFullBufferRefusesAtOnce) {
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(controller_.Record(Step(i)), absl::OkStatus());
  EXPECT_THAT(controller_.Record(Step(2000)), HasCode(absl::StatusCode::kResourceExhausted));
  ASSERT_EQ(controller_.Flush(), absl::OkStatus());
  ExpectLogOfSteps(2000);
}

TEST_F(ControllerTest, AnUnknownStoreIsNamedAndNothingIsDropped) {
  Controller lost(client_, "other");
  ASSERT_EQ(lost.Record(Step(0)), absl::OkStatus());
  EXPECT_THAT(lost.Act(std::vector{0.0}, fallback_, 30s).reply.status(),
              HasCode(absl::StatusCode::kNotFound));
  EXPECT_THAT(lost.Flush(), HasCode(absl::StatusCode::kNotFound));
  EXPECT_EQ(lost.pending(), 1);
}

}  // namespace
}  // namespace qbound::client
