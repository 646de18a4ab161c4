#include "qbound/v1/store.pb.h"
#include "server/rpc/fleet.h"
#include "server/rpc/routes.h"

namespace qbound {
namespace {

absl::Status OnCreateStore(Call& call, const v1::CreateStoreRequest& request,
                           v1::CreateStoreResponse& reply) {
  QB_RETURN_IF_ERROR(call.registry().Create(request.store(), request.spec()).status());
  return Describe(call.store(request.store()), reply);
}

absl::Status OnGetStore(Call& call, const v1::GetStoreRequest& request,
                        v1::GetStoreResponse& reply) {
  const auto store = call.registry().Find(request.store());
  // A damaged store has a status too.
  if (store.ok()) (*store)->AwaitReady(call.cancelled()).IgnoreError();
  return Describe(store, reply);
}

absl::Status OnListStores(Call& call, const v1::ListStoresRequest&, v1::ListStoresResponse& reply) {
  if (IsForWholeFleet(call)) return ListFleet(call, reply);
  const Membership& membership = call.registry().membership();
  // A shard that has lost its disk must not pass for one that has no stores.
  if (membership.state().to == 0) QB_RETURN_IF_ERROR(membership.Admit("", false));
  for (const auto& store : call.registry().List()) {
    v1::Store& listed = *reply.add_stores() = store->Describe(false);
    if (membership.IsMoving(store->name())) listed.set_state(v1::Store::STATE_LOADING);
  }
  return absl::OkStatus();
}

absl::Status OnUpdateStore(Call&, Store& store, const v1::UpdateStoreRequest& request,
                           v1::UpdateStoreResponse& reply) {
  const auto replace_spec = [&](storage::Record& record) {
    *record.mutable_spec() = request.spec();
    return absl::OkStatus();
  };
  return Describe(store.Revise(replace_spec), store, reply);
}

absl::Status OnDeleteStore(Call& call, const v1::DeleteStoreRequest& request,
                           v1::DeleteStoreResponse&) {
  return call.registry().Delete(request.store());
}

}  // namespace

void AddStoreRoutes(Routes& routes) {
  routes.Unary("CreateStore", Right::kWrite, OnCreateStore);
  routes.Unary("GetStore", Right::kRead, OnGetStore);
  routes.Unary("ListStores", Right::kRead, OnListStores);
  routes.Unary("UpdateStore", Right::kWrite, OnUpdateStore);
  routes.Unary("DeleteStore", Right::kWrite, OnDeleteStore);
}

}  // namespace qbound
