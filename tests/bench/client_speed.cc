// Times the C++ client against a server of its own: single calls, and the writer's rate.
#include <algorithm>
#include <ctime>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/controller.h"
#include "client/local_policy.h"
#include "client/plants/plant.h"
#include "client/writer.h"
#include "grpc/health/v1/health.grpc.pb.h"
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

void PrintLatency(const std::string& name, const std::function<absl::Status()>& call) {
  std::vector<double> times(3000);
  for (double& time : times) time = 1e6 * Seconds([&] { Require(call()); });
  std::ranges::sort(times);
  absl::PrintF("%-40s median %6.0f us   p99 %6.0f us\n", name, times[times.size() / 2],
               times[times.size() * 99 / 100]);
}

// Returns the seconds that the writer took.
double Fill(const Client& client, const plants::Plant& plant, int transitions) {
  v1::CreateStoreRequest create;
  create.set_store(plant.name);
  *create.mutable_spec() = plant.spec;
  Require(client.CreateStore(create).status());
  plants::Random random(1);
  std::vector<v1::Transition> steps(transitions);
  for (v1::Transition& step : steps) step = plant.Simulate(plant.RandomPoint(random));
  return Seconds([&] {
    Writer writer(client, plant.name);
    for (v1::Transition& step : steps) Require(writer.Write(std::move(step)));
    Require(writer.Flush(kPatience));
  });
}

// The calls are too short to time one by one.
void TimeLocalPolicy(const Client& client, const plants::Plant& plant) {
  const auto local = LocalPolicy::Open(client, plant.name).value();
  plants::Random random(2);
  std::vector<plants::Vector> states(100'000);
  for (const bool anywhere : {false, true}) {
    for (plants::Vector& state : states) {
      const v1::Point point = plant.RandomPoint(random);
      state = anywhere ? plants::Vector(point.state().begin(), point.state().end())
                       : plant.Start(random);
    }
    const std::clock_t start = std::clock();
    for (const plants::Vector& state : states) Require(local->current()->Act({state}).status());
    absl::PrintF("%-40s mean %8.2f us of CPU\n",
                 "In process, " + plant.name + (anywhere ? ", anywhere" : ", starts"),
                 1e6 * (std::clock() - start) / CLOCKS_PER_SEC / states.size());
  }
}

void TimeActions(const Client& client, const plants::Plant& plant) {
  Fill(client, plant, 1000);
  v1::SettleRequest settle;
  settle.set_store(plant.name);
  Require(client.Settle(settle).status());

  TimeLocalPolicy(client, plant);
  plants::Random random(2);
  PrintLatency("Act, " + plant.name, [&] {
    v1::ActRequest request;
    request.set_store(plant.name);
    for (const double number : plant.Start(random)) request.add_state(number);
    return client.Act(request).status();
  });
  Controller controller(client, plant.name);
  PrintLatency("Controller, " + plant.name,
               [&] { return controller.Act(plant.Start(random), {}, kPatience).reply.status(); });
  PrintLatency("Controller while learning, " + plant.name, [&] {
    const plants::Vector state = plant.Start(random);
    const Decision decision = controller.Act(state, {}, kPatience);
    if (!decision.reply.ok()) return decision.reply.status();
    return controller.Record(plant.Simulate(state, decision.action));
  });
  Require(controller.Flush());
  Require(client.Settle(settle).status());
}

void Run() {
  const testing::ServerProcess server;
  const Client client = Client::Connect({.address = server.address()}).value();
  grpc::health::v1::Health::Stub health(client.connection().channel());
  PrintLatency("Empty call (health check)", [&] {
    grpc::health::v1::HealthCheckResponse response;
    return FromGrpc(health.Check(client.connection().NewContext().get(), {}, &response));
  });
  for (const char* name : {"slider", "cart-pendulum"}) TimeActions(client, *plants::Find(name));
  constexpr int kTransitions = 1'000'000;
  absl::PrintF("Writer, a million of pendulum: %.0f transitions a second\n",
               kTransitions / Fill(client, *plants::Find("pendulum"), kTransitions));
}

}  // namespace
}  // namespace qbound::client

int main() {
  try {
    qbound::client::Run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
