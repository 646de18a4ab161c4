// Runs 200 paced plants against 50 small stores on a server of its own, and fails on any error, any
// lost step, a pace that is not kept, or drift in memory or latency. Usage: soak [SECONDS]
#include <atomic>
#include <deque>
#include <iostream>
#include <mutex>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "client/plants/plant.h"
#include "qbound/v1/policy.pb.h"
#include "storage/status.h"
#include "tests/faults/peer.h"
#include "tests/support/server_process.h"

namespace qbound::testing {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int kStores = 50;
constexpr int kPlants = 200;
constexpr int kWindows = 15;
constexpr milliseconds kStepTime{100};
constexpr int kLongestConnection = 600;  // steps
constexpr double kLeastPace = 0.95;
// Of the last third of the run against the middle one.
constexpr double kMemoryDrift = 1.1;
constexpr double kLatencyDrift = 1.5;

std::string StoreName(int store) { return absl::StrFormat("soak-%d", store); }

const plants::Plant& PlantOf(int store) {
  constexpr std::array kKinds{"line", "slider", "pendulum"};
  return *plants::Find(kKinds[store % kKinds.size()]);
}

struct Tally {
  std::mutex mutex;
  std::vector<double> latencies;  // in this window, in milliseconds
  std::array<std::atomic<uint64_t>, kStores> steps{};
  std::atomic<int> connections = 0;
  std::atomic<int> errors = 0;
};

// One plant. It connects anew every half minute or so, and drops every other connection without a
// goodbye, so that it must send again what was not yet durable.
class SoakedPlant {
 public:
  SoakedPlant(int index, Tally& tally)
      : index_(index), store_(index % kStores), tally_(tally), random_(index) {}

  void Run(const std::string& address, Clock::time_point end) {
    due_ = Clock::now() + kStepTime * index_ / kPlants;
    while (Clock::now() < end || !unconfirmed_.empty()) {
      const absl::Status status = Connect(Peer(address), end);
      if (status.ok()) continue;
      ++tally_.errors;
      std::cerr << absl::StrFormat("plant %d: %s\n", index_, status.ToString());
      break;
    }
    tally_.steps[store_] += sequence_;
  }

 private:
  absl::Status Connect(const Peer& peer, Clock::time_point end) {
    ++tally_.connections;
    const std::unique_ptr<Exchange> stream = peer.Open("Control");
    for (const v1::SubmitRequest& submit : std::deque(unconfirmed_)) {
      v1::ControlRequest request;
      *request.mutable_submit() = submit;
      QB_RETURN_IF_ERROR(RoundTrip(*stream, request).status());
    }
    v1::ControlRequest request;
    for (auto left = random_() % kLongestConnection; left > 0 && Clock::now() < end; --left) {
      std::this_thread::sleep_until(due_ += kStepTime);
      QB_RETURN_IF_ERROR(Step(*stream, request));
    }
    if (random_() % 2 == 0) return absl::OkStatus();
    stream->EndWrites();
    return stream->Finish();
  }

  // Asks for an action, and leaves its outcome in `request` for the next step to report.
  absl::Status Step(Exchange& stream, v1::ControlRequest& request) {
    const plants::Plant& plant = PlantOf(store_);
    if (sequence_ % plant.episode_steps == 0) state_ = plant.Start(random_);
    request.mutable_act()->set_store(StoreName(store_));
    request.mutable_act()->set_policy(v1::POLICY_EXPLORE);
    request.mutable_act()->mutable_state()->Assign(state_.begin(), state_.end());
    const Clock::time_point began = Clock::now();
    QB_ASSIGN_OR_RETURN(const v1::ActResponse act, RoundTrip(stream, request));
    if (act.guarantee() != v1::GUARANTEE_CERTIFIED) return absl::InternalError("not certified");
    {
      const std::lock_guard lock(tally_.mutex);
      tally_.latencies.push_back((Clock::now() - began) / std::chrono::duration<double>(1e-3));
    }
    auto submit = About<v1::SubmitRequest>(StoreName(store_));
    submit.set_client_id(absl::StrFormat("plant-%d", index_));
    submit.set_sequence(++sequence_);
    const plants::Vector action(act.action().begin(), act.action().end());
    const v1::Transition& step = *submit.add_transitions() = plant.Simulate(state_, action);
    state_.assign(step.next_state().begin(), step.next_state().end());
    *request.mutable_submit() = unconfirmed_.emplace_back(submit);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ActResponse> RoundTrip(Exchange& stream, const v1::ControlRequest& request) {
    v1::ControlResponse reply;
    if (!stream.Write(request) || !stream.Read(reply)) {
      return absl::InternalError("the stream ended: " + stream.Finish().ToString());
    }
    if (!reply.storage_problem().empty()) return absl::InternalError(reply.storage_problem());
    std::erase_if(unconfirmed_,
                  [&](const auto& sent) { return sent.sequence() <= reply.durable_sequence(); });
    return reply.act();
  }

  const int index_;
  const int store_;
  Tally& tally_;
  plants::Random random_;
  plants::Vector state_;
  uint64_t sequence_ = 0;
  std::deque<v1::SubmitRequest> unconfirmed_;
  Clock::time_point due_;
};

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.empty() ? NAN : values[static_cast<size_t>(share * (values.size() - 1))];
}

// Prints a figure's median in the middle and last thirds, and returns whether it rose too much.
bool Drifts(const char* what, const std::vector<double>& windows, double allowed) {
  const auto last_third = windows.end() - kWindows / 3;
  const double before = Quantile({last_third - kWindows / 3, last_third}, 0.5);
  const double after = Quantile({last_third, windows.end()}, 0.5);
  absl::PrintF("%s: %.3f in the middle third, %.3f in the last\n", what, before, after);
  return !(after <= allowed * before);
}

// Prints a line a window, and returns whether memory and latency held steady at the budgets.
bool Watch(const ServerProcess& server, Tally& tally, Clock::time_point end) {
  const Peer peer(server.address());
  const Clock::time_point began = Clock::now();
  std::vector<double> memory;
  std::vector<double> medians;
  int at_budget = 0;
  absl::PrintF("second   steps  p50 ms  p99 ms  resident MiB  charged MiB  at budget  most lag\n");
  for (int window = 1; window <= kWindows; ++window) {
    std::this_thread::sleep_until(began + (end - began) * window / kWindows - milliseconds(200));
    std::unique_lock lock(tally.mutex);
    const std::vector<double> latencies = std::exchange(tally.latencies, {});
    lock.unlock();
    memory.push_back(ProcessMemory(server.pid(), "VmRSS") / 0x1p20);
    medians.push_back(Quantile(latencies, 0.5));
    const auto listed = peer.Ask<v1::ListStoresResponse>(v1::ListStoresRequest()).value();
    double charged = 0;
    uint64_t lag = 0;
    at_budget = 0;
    for (const v1::Store& store : listed.stores()) {
      at_budget += store.at_budget();
      charged += store.memory_bytes() / 0x1p20;
      lag = std::max(lag, store.transitions() - store.learned());
    }
    absl::PrintF("%6d %7d %7.3f %7.2f %13.1f %12.1f %10d %9d\n",
                 std::chrono::round<std::chrono::seconds>(Clock::now() - began).count(),
                 latencies.size(), medians.back(), Quantile(latencies, 0.99), memory.back(),
                 charged, at_budget, lag);
    std::fflush(stdout);
  }
  const bool grows = Drifts("resident MiB", memory, kMemoryDrift);
  return !Drifts("median latency in ms", medians, kLatencyDrift) && !grows && at_budget == kStores;
}

bool Soak(std::chrono::seconds length) {
  ServerProcess server({"--store-memory-mib", "4"});
  const Peer peer(server.address());
  for (int store = 0; store < kStores; ++store) {
    const plants::Plant& plant = PlantOf(store);
    if (!peer.Create(StoreName(store), plant.certifying_spec.value_or(plant.spec)).ok())
      return false;
  }
  Tally tally;
  const Clock::time_point end = Clock::now() + length;
  std::vector<std::jthread> threads;
  threads.reserve(kPlants);
  for (int index = 0; index < kPlants; ++index) {
    threads.emplace_back([&, index] { SoakedPlant(index, tally).Run(server.address(), end); });
  }
  const bool steady = Watch(server, tally, end);
  threads.clear();
  uint64_t steps = 0;
  int miscounted = 0;
  for (int store = 0; store < kStores; ++store) {
    steps += tally.steps[store];
    miscounted += peer.Get(StoreName(store)).value().transitions() != tally.steps[store];
  }
  const bool clean = server.Stop() == 0 && server.Log().find(R"("error")") == std::string::npos;
  absl::PrintF("%d steps, %d connections, %d errors, %d stores with a wrong count, %s server log\n",
               steps, tally.connections.load(), tally.errors.load(), miscounted,
               clean ? "clean" : "ERRORS in the");
  const double pace = static_cast<double>(steps) / (kPlants * (length / kStepTime));
  absl::PrintF("the plants kept %.0f%% of their pace\n", 100 * pace);
  return steady && pace >= kLeastPace && clean && tally.errors == 0 && miscounted == 0;
}

}  // namespace
}  // namespace qbound::testing

int main(int argc, char** argv) try {
  int seconds = 900;
  if (argc > 2 || (argc == 2 && (!absl::SimpleAtoi(argv[1], &seconds) || seconds < 15))) {
    throw std::runtime_error("usage: soak [SECONDS], at least 15");
  }
  const bool passed = qbound::testing::Soak(std::chrono::seconds(seconds));
  std::cout << (passed ? "passed\n" : "FAILED\n");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
