#include "absl/strings/str_format.h"
#include "client/link.h"
#include "qbound/v1/shard.grpc.pb.h"
#include "server/rpc/fleet.h"
#include "server/rpc/routes.h"
#include "server/store/copies/moving.h"

namespace qbound {
namespace {

absl::Status RequireShard(const Call& call) {
  if (call.registry().membership().sharded()) return absl::OkStatus();
  return absl::FailedPreconditionError("this server is no shard; start it with --shard");
}

absl::Status OnGetShard(Call& call, const v1::GetShardRequest&, v1::GetShardResponse& reply) {
  QB_RETURN_IF_ERROR(RequireShard(call));
  const Membership& membership = call.registry().membership();
  // In this order: a store that is made after the move has begun is not one that leaves.
  const storage::ShardState state = membership.state();
  const std::vector<std::string> names = call.registry().Names();
  v1::Shard& shard = *reply.mutable_shard();
  shard.set_number(state.number);
  shard.mutable_fleet()->set_from(state.from);
  shard.mutable_fleet()->set_to(state.to);
  shard.set_stores(names.size());
  for (const std::string& name : names) {
    if (membership.Leaves(name)) shard.add_leaving(name);
  }
  return absl::OkStatus();
}

absl::Status OnBeginReshard(Call& call, const v1::BeginReshardRequest& request,
                            v1::BeginReshardResponse&) {
  QB_RETURN_IF_ERROR(RequireShard(call));
  Registry& registry = call.registry();
  return registry.membership().Begin(request.fleet().from(), request.fleet().to(),
                                     registry.Names());
}

// It goes on if the caller leaves, so that an interrupted command leaves no store closed.
absl::Status OnMoveStore(Call& call, const v1::MoveStoreRequest& request, v1::MoveStoreResponse&) {
  QB_RETURN_IF_ERROR(RequireShard(call));
  const uint32_t home = HomeOf(request.store(), call.registry().membership().state().to);
  QB_ASSIGN_OR_RETURN(const client::Client fleet, ConnectToFleet(call));
  client::Link<v1::ReceiveStoreRequest, v1::ReceiveStoreResponse> link(
      fleet.OnShard(home).connection(), [&](grpc::ClientContext* context) {
        return v1::ShardService::Stub(fleet.connection().channel()).ReceiveStore(context);
      });
  return MoveStore(call.registry(), request.store(), [&](const v1::ReceiveStoreRequest& step) {
    link.Send(step);
    v1::ReceiveStoreResponse answer;
    return step.has_chunk() ? absl::OkStatus() : FromShard(home, link.Receive(answer));
  });
}

absl::Status OnFinishReshard(Call& call, const v1::FinishReshardRequest& request,
                             v1::FinishReshardResponse&) {
  QB_RETURN_IF_ERROR(RequireShard(call));
  const storage::ShardState state = call.registry().membership().state();
  QB_ASSIGN_OR_RETURN(const client::Client fleet, ConnectToFleet(call));
  for (uint32_t k = 0; k < std::max(state.from, state.to); ++k) {
    const auto other = fleet.OnShard(k).Call<v1::GetShardResponse>(v1::GetShardRequest());
    QB_RETURN_IF_ERROR(FromShard(k, other.status()));
    const v1::Shard& shard = other->shard();
    if (shard.number() != k || shard.fleet().to() != request.shards() || shard.leaving_size() > 0) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "shards: shard %d has not moved its stores yet; run qbound reshard again", k));
    }
  }
  return call.registry().membership().Finish(request.shards());
}

absl::Status OnReceiveStore(Call& call) {
  QB_RETURN_IF_ERROR(RequireShard(call));
  return ReceiveStore(
      call.registry(), [&](v1::ReceiveStoreRequest& request) { return call.Read(request); },
      [&] { call.Write(v1::ReceiveStoreResponse()); });
}

}  // namespace

void AddShardRoutes(Routes& routes) {
  routes.Unary("GetShard", Right::kRead, OnGetShard);
  routes.Unary("BeginReshard", Right::kWrite, OnBeginReshard);
  routes.Unary("MoveStore", Right::kWrite, OnMoveStore);
  routes.Unary("FinishReshard", Right::kWrite, OnFinishReshard);
  routes.Stream<v1::ReceiveStoreRequest>("ReceiveStore", Right::kWrite, OnReceiveStore);
}

}  // namespace qbound
