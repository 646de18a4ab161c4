// The subcommands of ShardService.
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/command/session.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"
#include "qbound/v1/shard.pb.h"

namespace qbound::command {
namespace {

template <typename Response>
absl::StatusOr<Response> AskShard(Session& session, uint32_t shard,
                                  const google::protobuf::Message& request,
                                  client::Client::Effort effort = client::Client::Effort::kShort) {
  auto response = session.client().OnShard(shard).Call<Response>(request, effort);
  if (response.ok()) return response;
  return absl::Status(response.status().code(),
                      absl::StrCat("shard ", shard, ": ", response.status().message()));
}

absl::StatusOr<v1::Shard> ShardNumber(Session& session, uint32_t number) {
  const auto response = AskShard<v1::GetShardResponse>(session, number, v1::GetShardRequest());
  if (!response.ok()) return response.status();
  if (response->shard().number() == number) return response->shard();
  return absl::FailedPreconditionError(
      absl::StrFormat("shard %d answered for shard %d; --server must be the proxy, with the shards "
                      "listed in order",
                      response->shard().number(), number));
}

uint32_t ShardsInvolved(const v1::FleetSize& fleet) { return std::max(fleet.from(), fleet.to()); }

std::string ShardState(const v1::Shard& shard) {
  const v1::FleetSize& fleet = shard.fleet();
  if (fleet.to() == 0) return "has not joined";
  if (fleet.from() == fleet.to()) return absl::StrCat("one of ", fleet.to());
  return absl::StrFormat("going from %d to %d, with %d to move", fleet.from(), fleet.to(),
                         shard.leaving_size());
}

// Fails after the table if a shard does not answer.
void ShowShards(Session& session, uint32_t count) {
  Table table({"SHARD", "STORES", "STATE"});
  absl::Status outcome;
  for (uint32_t number = 0; number < count; ++number) {
    const absl::StatusOr<v1::Shard> shard = ShardNumber(session, number);
    outcome.Update(shard.status());
    if (shard.ok()) {
      count = std::max(count, ShardsInvolved(shard->fleet()));
      session.Print(*shard, "");
    }
    table.Add({absl::StrCat(number), shard.ok() ? absl::StrCat(shard->stores()) : "-",
               shard.ok() ? ShardState(*shard) : "does not answer"});
  }
  if (!session.json()) std::cout << table.Text();
  Must(outcome);
}

// The move that takes the fleet to `target`, or that an earlier run began. All shards must answer.
v1::FleetSize PlanReshard(Session& session, uint32_t target, bool rejoin) {
  std::vector<v1::Shard> shards;
  v1::FleetSize plan;
  plan.set_to(target);
  for (uint32_t number = 0, count = target; number < count; ++number) {
    const v1::FleetSize& fleet = shards.emplace_back(Must(ShardNumber(session, number))).fleet();
    const bool moving = fleet.from() != fleet.to();
    if (moving && fleet.to() != target) {
      throw std::runtime_error(absl::StrFormat("finish qbound reshard %d first", fleet.to()));
    }
    if (moving || (plan.from() == 0 && number < fleet.to())) plan.set_from(fleet.from());
    count = std::max(count, plan.from());
  }
  for (const v1::Shard& shard : shards) {
    const bool was_member =
        shard.number() < plan.from() || (shard.number() > 0 && shard.stores() > 0);
    if (shard.fleet().to() > 0 || !was_member || rejoin) continue;
    throw std::runtime_error(
        absl::StrFormat("shard %d has a new data directory. If that is its backup, or its stores "
                        "are gone for good, pass --rejoin",
                        shard.number()));
  }
  // A new fleet begins as its shard 0, which may hold the stores of a single server.
  if (plan.from() == 0) plan.set_from(rejoin ? target : 1);
  return plan;
}

// A store that cannot move keeps no other from it.
absl::Status MoveLeavingStores(Session& session, uint32_t shard) {
  absl::Status outcome;
  const v1::Shard before = Must(ShardNumber(session, shard));
  for (const std::string& store : before.leaving()) {
    v1::MoveStoreRequest request;
    request.set_store(store);
    const absl::Status moved =
        AskShard<v1::MoveStoreResponse>(session, shard, request, client::Client::Effort::kLong)
            .status();
    std::cerr << (moved.ok() ? "Moved " : "Could not move ") << Printable(store) << " from shard "
              << shard << ".\n";
    outcome.Update(moved);
  }
  return outcome;
}

void Reshard(Session& session, uint32_t target, bool rejoin) {
  v1::BeginReshardRequest begin;
  *begin.mutable_fleet() = PlanReshard(session, target, rejoin);
  const uint32_t count = ShardsInvolved(begin.fleet());
  for (uint32_t shard = 0; shard < count; ++shard) {
    Must(AskShard<v1::BeginReshardResponse>(session, shard, begin));
  }
  absl::Status moved;
  for (uint32_t shard = 0; shard < count; ++shard) moved.Update(MoveLeavingStores(session, shard));
  Must(moved);
  v1::FinishReshardRequest finish;
  finish.set_shards(target);
  // Shard 0 last: until then it shows a later run which shards are involved.
  for (uint32_t shard = count; shard-- > 0;) {
    Must(AskShard<v1::FinishReshardResponse>(session, shard, finish));
  }
  ShowShards(session, target);
}

}  // namespace

void AddShardCommands(CLI::App& app, Session& session) {
  app.group("Fleets");
  AddCommand(app, "shards", "List the shards of a fleet", {"qbound shards"}).callback([&session] {
    const auto any = Must(session.client().Call<v1::GetShardResponse>(v1::GetShardRequest()));
    ShowShards(session, std::max(any.shard().number() + 1, ShardsInvolved(any.shard().fleet())));
  });

  CLI::App& command = AddCommand(
      app, "reshard", "Form a fleet, or change its size and move stores. Safe to run again",
      {"qbound reshard 3"});
  const auto target = std::make_shared<uint32_t>();
  command.add_option("shards", *target, "How many it is to have. All must be running")
      ->required()
      ->check(FromTo(1, 100));
  const CLI::Option* rejoin =
      command.add_flag("--rejoin")
          ->description("Take back a shard that was restored from a backup, or has lost its disk");
  command.callback([&session, target, rejoin] { Reshard(session, *target, rejoin->count() > 0); });
}

}  // namespace qbound::command
