#include <grpcpp/grpcpp.h>

#include "absl/strings/str_format.h"
#include "qbound/v1/learning.grpc.pb.h"
#include "qbound/v1/policy.grpc.pb.h"
#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

class Streams : public Session {
 protected:
  Streams() { Create("line", Builtin("line").spec); }

  static std::string Batch(int sequence, const char* reward = "-0.6") {
    return absl::StrFormat(
        "store: 'line' client_id: 'rig' sequence: %d transitions { state: 0.5 "
        "action: 1 reward: %s next_state: 0.6 }",
        sequence, reward);
  }

  grpc::ClientContext context_;
};

TEST_F(Streams, SubmissionsAreAcknowledgedInOrderUpToTheFirstBadOne) {
  const auto stream =
      v1::LearningService::NewStub(client_.connection().channel())->SubmitStream(&context_);
  for (const std::string& batch : {Batch(1), Batch(2), Batch(2), Batch(3, "nan"), Batch(4)}) {
    stream->Write(Text{batch});
  }
  std::vector<std::pair<int, int>> acknowledged;
  for (v1::SubmitStreamResponse reply; stream->Read(&reply);) {
    acknowledged.emplace_back(reply.sequence(), reply.transitions());
  }
  EXPECT_EQ(acknowledged, (std::vector<std::pair<int, int>>{{1, 1}, {2, 2}, {2, 2}}));
  EXPECT_EQ(stream->Finish().error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(Get().transitions(), 2);
}

TEST_F(Streams, ControlAnswersEachStepAndNeverClaimsMoreThanIsOnDisk) {
  const auto stream =
      v1::PolicyService::NewStub(client_.connection().channel())->Control(&context_);
  v1::ControlResponse reply;
  for (int step = 1; step <= 200; ++step) {
    stream->Write(Text{"submit {" + Batch(step) +
                       "} act { store: 'line' state: 0.6 policy: POLICY_EXPLORE }"});
    ASSERT_TRUE(stream->Read(&reply));
    EXPECT_EQ(reply.act().action_size(), 1);
    if (step % 20 == 0) EXPECT_LE(reply.durable_sequence(), Get().transitions());
  }
  stream->Write({});
  ASSERT_TRUE(stream->Read(&reply));
  EXPECT_EQ(reply.durable_sequence(), 200);
  server_.Restart(SIGKILL);
  EXPECT_EQ(Get().transitions(), 200);
}

TEST_F(Streams, ControlEndsWithTheErrorOfABatchThatWasNotStored) {
  const auto stream =
      v1::PolicyService::NewStub(client_.connection().channel())->Control(&context_);
  stream->Write(
      Text{"submit {" + Batch(2) + "} act { store: 'line' state: 0 policy: POLICY_EXPLORE }"});
  stream->WritesDone();
  for (v1::ControlResponse reply; stream->Read(&reply);) EXPECT_EQ(reply.durable_sequence(), 0);
  EXPECT_EQ(stream->Finish().error_code(), grpc::FAILED_PRECONDITION);
}

}  // namespace
}  // namespace qbound::testing
