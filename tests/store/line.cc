#include "tests/store/line.h"

#include <thread>

#include "client/plants/plant.h"

namespace qbound::testing {
namespace {

const plants::Plant& LinePlant() { return *plants::Find("line"); }

double LineValue(double x, double a) {
  const double distance = std::abs(std::clamp(x + 0.1 * a, -1.0, 1.0));
  double value = 0;
  for (int k = 0; k < 10; ++k) value -= std::pow(0.8, k) * std::max(distance - 0.1 * k, 0.0);
  return value;
}

}  // namespace

v1::Spec LineSpec(double steepness) {
  v1::Spec spec = LinePlant().spec;
  for (double& slope : *spec.mutable_value_slopes()->mutable_slopes()) slope *= steepness;
  return spec;
}

v1::SubmitRequest LineBatch(const std::string& store, const std::string& client, uint64_t sequence,
                            int count) {
  v1::SubmitRequest request;
  request.set_store(store);
  request.set_client_id(client);
  request.set_sequence(sequence);
  uint64_t seed = sequence;
  for (const char letter : client) seed = seed * 1'000'003 + letter;
  plants::Random random(seed);
  while (count-- > 0) {
    *request.add_transitions() = LinePlant().Simulate(LinePlant().RandomPoint(random));
  }
  return request;
}

v1::EvaluateRequest LinePoints(const std::string& store, int count) {
  v1::EvaluateRequest request;
  request.set_store(store);
  plants::Random random(count);
  while (count-- > 0) *request.add_points() = LinePlant().RandomPoint(random);
  return request;
}

::testing::AssertionResult ContainsLineValues(const v1::EvaluateRequest& request,
                                              const v1::EvaluateResponse& reply) {
  if (reply.guarantee() != v1::GUARANTEE_CERTIFIED ||
      reply.values_size() != request.points_size()) {
    return ::testing::AssertionFailure() << "not certified";
  }
  for (int k = 0; k < request.points_size(); ++k) {
    const double value = LineValue(request.points(k).state(0), request.points(k).action(0));
    if (reply.values(k).lower() <= value && value <= reply.values(k).upper()) continue;
    return ::testing::AssertionFailure()
           << value << " is outside " << reply.values(k).ShortDebugString();
  }
  return ::testing::AssertionSuccess();
}

bool LineAudit::operator()(const v1::ReadTransitionsResponse& batch) {
  EXPECT_EQ(batch.first_position(), transitions);
  EXPECT_EQ(batch.sequence(), ++last[batch.client_id()]) << batch.client_id();
  v1::SubmitRequest sent = LineBatch("", batch.client_id(), batch.sequence());
  const std::string expected = sent.SerializeAsString();
  *sent.mutable_transitions() = batch.transitions();
  EXPECT_TRUE(sent.SerializeAsString() == expected) << "at " << transitions;
  transitions += batch.transitions_size();
  return true;
}

bool Eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace qbound::testing
