// Times the C++ client against a server of its own, and prints a line of JSON for each finding.
// The argument says what: `calls`, `local` or `writer`.
#include <algorithm>
#include <ctime>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/controller.h"
#include "client/local_policy.h"
#include "client/plants/plant.h"
#include "client/writer.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "qbound/v1/policy.grpc.pb.h"
#include "tests/support/server_process.h"

namespace qbound::client {
namespace {

constexpr auto kPatience = std::chrono::minutes(1);

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Call {
  std::string name;
  std::function<absl::Status()> make;
};

// The calls take turns in short runs, so that all meet the same load.
void TimeCalls(const std::string& setting, const std::vector<Call>& calls) {
  constexpr int kTurns = 400;
  constexpr int kRun = 25;
  std::vector<std::vector<double>> times(calls.size());
  for (int turn = 0; turn < kTurns; ++turn) {
    for (size_t k = 0; k < calls.size(); ++k) {
      for (int n = 0; n < kRun; ++n) times[k].push_back(Seconds([&] { Require(calls[k].make()); }));
    }
  }
  for (size_t k = 0; k < calls.size(); ++k) {
    std::ranges::sort(times[k]);
    absl::PrintF(R"({"setting": "%s", "call": "%s", "median": %g, "p99": %g})"
                 "\n",
                 setting, calls[k].name, times[k][kTurns * kRun / 2],
                 times[k][kTurns * kRun * 99 / 100]);
  }
  std::fflush(stdout);
}

template <typename Request>
Request About(const plants::Plant& plant) {
  Request request;
  request.set_store(plant.name);
  return request;
}

void Create(const Client& client, const plants::Plant& plant) {
  auto create = About<v1::CreateStoreRequest>(plant);
  *create.mutable_spec() = plant.spec;
  Require(client.CreateStore(create).status());
}

// Returns the seconds that the writer took.
double Fill(const Client& client, const plants::Plant& plant, int count, plants::Random& random) {
  std::vector<v1::Transition> steps(count);
  for (v1::Transition& step : steps) step = plant.Simulate(plant.RandomPoint(random));
  return Seconds([&] {
    Writer writer(client, plant.name);
    for (v1::Transition& step : steps) Require(writer.Write(std::move(step)));
    Require(writer.Flush(kPatience));
  });
}

void Train(const Client& client, const plants::Plant& plant) {
  plants::Random random(1);
  Create(client, plant);
  Fill(client, plant, 10'000, random);
  Require(client.Settle(About<v1::SettleRequest>(plant)).status());
}

// The calls are too short to time one by one.
void TimeLocalPolicy(const Client& client, const plants::Plant& plant) {
  Train(client, plant);
  const auto local = LocalPolicy::Open(client, plant.name).value();
  plants::Random random(2);
  std::vector<plants::Vector> states(100'000);
  for (plants::Vector& state : states) {
    const v1::Point point = plant.RandomPoint(random);
    state.assign(point.state().begin(), point.state().end());
  }
  const double seconds = Seconds([&] {
    for (const plants::Vector& state : states) Require(local->current()->Act({state}).status());
  });
  absl::PrintF("{\"plant\": \"%s\", \"seconds\": %g}\n", plant.name, seconds / states.size());
}

// Keeps the store storing, learning and writing snapshots.
void Burden(const std::stop_token& stop, const std::string& address, const plants::Plant& plant) {
  const Client client = Client::Connect({.address = address}).value();
  plants::Random random(3);
  for (int batch = 0; !stop.stop_requested(); ++batch) {
    Fill(client, plant, 1000, random);
    if (batch % 10 == 0)
      Require(client.CreateSnapshot(About<v1::CreateSnapshotRequest>(plant)).status());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void TimeActions(const Client& client, const std::string& address, const plants::Plant& plant) {
  Train(client, plant);
  const Connection& connection = client.connection();
  grpc::health::v1::Health::Stub health(connection.channel());
  const auto open = [&](grpc::ClientContext* context) {
    return v1::PolicyService::Stub(connection.channel()).Control(context);
  };
  Link<v1::ControlRequest, v1::ControlResponse> idle(connection, open);
  Link<v1::ControlRequest, v1::ControlResponse> acting(connection, open);
  Controller controller(client, plant.name);
  plants::Random random(2);
  const auto question = [&] {
    auto request = About<v1::ActRequest>(plant);
    for (const double number : plant.Start(random)) request.add_state(number);
    return request;
  };
  const auto exchange = [](auto& link, const v1::ControlRequest& request) {
    v1::ControlResponse response;
    link.Send(request);
    return link.Receive(response);
  };
  const auto check_health = [&] {
    grpc::health::v1::HealthCheckResponse response;
    return FromGrpc(health.Check(connection.NewContext().get(), {}, &response));
  };
  const auto act_on_stream = [&] {
    v1::ControlRequest request;
    *request.mutable_act() = question();
    return exchange(acting, request);
  };
  const std::vector<Call> calls{{"empty unary", check_health},
                                {"Act unary", [&] { return client.Act(question()).status(); }},
                                {"empty stream", [&] { return exchange(idle, {}); }},
                                {"Act stream", act_on_stream},
                                {"Controller stream", [&] {
                                   return controller.Act(question(), {}, kPatience).reply.status();
                                 }}};
  TimeCalls(plant.name, calls);
  const std::jthread load(Burden, address, plant);
  TimeCalls(plant.name + ", loaded", calls);
}

void Run(const std::string& what) {
  for (const char* name : {"slider", "cart-pendulum"}) {
    const testing::ServerProcess server;
    const Client client = Client::Connect({.address = server.address()}).value();
    const plants::Plant& plant = *plants::Find(name);
    if (what == "calls") TimeActions(client, server.address(), plant);
    if (what == "local") TimeLocalPolicy(client, plant);
    if (what != "writer" || plant.spec.has_value_slopes()) continue;
    constexpr int kTransitions = 3'000'000;
    plants::Random random(1);
    Create(client, plant);
    absl::PrintF("{\"states\": %d, \"transitions\": %d, \"seconds\": %g}\n",
                 plant.spec.state_size(), kTransitions, Fill(client, plant, kTransitions, random));
  }
}

}  // namespace
}  // namespace qbound::client

int main(int count, char** words) {
  try {
    qbound::client::Run(count > 1 ? words[1] : "calls");
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
