#include "server/rpc/fleet.h"

#include "absl/strings/str_format.h"

namespace qbound {
namespace {

// Old homes come before new ones, so a store that moves meanwhile is met at least once.
absl::Status ForEachShard(
    const Call& call,
    const std::function<absl::Status(const client::Client&, uint32_t number)>& visit) {
  const storage::ShardState state = call.registry().membership().state();
  if (state.to == 0) return call.registry().membership().Admit("", false);
  QB_ASSIGN_OR_RETURN(const client::Client fleet, ConnectToFleet(call));
  for (uint32_t k = 0; k < std::max(state.from, state.to); ++k) {
    QB_RETURN_IF_ERROR(GoOnUnless(call.cancelled()));
    const uint32_t shard = state.from <= state.to ? k : state.from - 1 - k;
    QB_RETURN_IF_ERROR(FromShard(shard, visit(fleet.OnShard(shard), shard)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<client::Client> ConnectToFleet(const Call& call) {
  const HostOptions& options = call.registry().host().options;
  const std::string authorization = call.Header("authorization");
  return client::Client::Connect({.address = options.proxy,
                                  .tls_ca = options.proxy_ca,
                                  .token = authorization.substr(authorization.find(' ') + 1),
                                  .wait_for_server = false});
}

absl::Status FromShard(uint32_t shard, const absl::Status& status) {
  return {status.code(), absl::StrFormat("shard %d: %s", shard, status.message())};
}

bool IsForWholeFleet(const Call& call) {
  return call.registry().membership().sharded() && call.Header(client::kShardHeader).empty();
}

absl::Status ListFleet(const Call& call, v1::ListStoresResponse& reply) {
  std::map<std::string, v1::Store> stores;
  QB_RETURN_IF_ERROR(ForEachShard(call, [&](const client::Client& shard, uint32_t) {
    QB_ASSIGN_OR_RETURN(const auto listed, shard.ListStores({}));
    for (const v1::Store& store : listed.stores()) stores[store.name()] = store;
    return absl::OkStatus();
  }));
  for (auto& [name, store] : stores) *reply.add_stores() = std::move(store);
  return absl::OkStatus();
}

absl::Status BackUpFleet(const Call& call, const v1::BackupRequest& request,
                         v1::BackupResponse& reply) {
  // One shard's failure is no reason to leave the others without a backup.
  absl::Status outcome;
  QB_RETURN_IF_ERROR(ForEachShard(call, [&](const client::Client& shard, uint32_t number) {
    const auto made = shard.Backup(request);
    outcome.Update(FromShard(number, made.status()));
    if (!made.ok()) return absl::OkStatus();
    reply.set_path(made->path());
    reply.set_stores(reply.stores() + made->stores());
    reply.set_transitions(reply.transitions() + made->transitions());
    reply.mutable_left_out()->MergeFrom(made->left_out());
    return absl::OkStatus();
  }));
  return outcome;
}

}  // namespace qbound
