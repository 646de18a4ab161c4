#include "client/outbox.h"

#include <gtest/gtest.h>

#include <random>

#include "qbound/v1/learning.pb.h"

namespace qbound::client {
namespace {

// The server's side of the protocol, with a disk that lags.
struct ModelServer {
  void Receive(const v1::SubmitRequest& request) {
    std::vector<double> rewards;
    for (const v1::Transition& step : request.transitions()) rewards.push_back(step.reward());
    ASSERT_LE(request.sequence(), batches.size() + 1) << "a gap";
    if (request.sequence() > batches.size()) batches.push_back(rewards);
    ASSERT_EQ(batches[request.sequence() - 1], rewards) << "a number was used again";
  }

  std::vector<std::vector<double>> batches;
  size_t durable = 0;
};

TEST(Outbox, DeliversEverythingOnceThroughRandomCrashes) {
  std::mt19937 random(1);
  Outbox outbox("store", {.capacity = 50, .batch_size = 4});
  ModelServer server;
  int added = 0;
  for (int event = 0; event < 20'000 || !outbox.empty(); ++event) {
    const unsigned choice = random() % 20;
    if (choice < 9 && event < 20'000 && !outbox.full()) {
      v1::Transition step;
      step.set_reward(added++);
      outbox.Add(step);
    } else if (choice < 15 && outbox.has_unsent()) {
      v1::SubmitRequest request;
      outbox.Lend(request);
      ASSERT_LE(request.transitions_size(), 4);
      ASSERT_NO_FATAL_FAILURE(server.Receive(request));
      outbox.TakeBack(request);
    } else if (choice < 17) {
      server.durable += random() % (server.batches.size() - server.durable + 1);
    } else if (choice < 19) {
      outbox.Confirm(server.durable);
    } else {
      server.batches.resize(server.durable);
      outbox.Rewind();
    }
  }
  int expected = 0;
  for (const std::vector<double>& batch : server.batches) {
    for (const double reward : batch) ASSERT_EQ(reward, expected++);
  }
  EXPECT_EQ(expected, added);
  EXPECT_GT(added, 1000);
}

}  // namespace
}  // namespace qbound::client
