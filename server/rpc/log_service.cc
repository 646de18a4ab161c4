#include "qbound/v1/log.pb.h"
#include "server/rpc/routes.h"
#include "server/store/log/selection.h"

namespace qbound {
namespace {

constexpr int kClientsAReply = 10'000;

absl::Status OnReadTransitions(Call& call, const v1::ReadTransitionsRequest& request) {
  QB_ASSIGN_OR_RETURN(const auto store, call.store(request.store()));
  return ReadSelection(*store, request.selection(),
                       [&](const auto& reply) { return call.Write(reply); });
}

absl::Status OnExclude(Call&, Store& store, const v1::ExcludeTransitionsRequest& request,
                       v1::ExcludeTransitionsResponse& reply) {
  return Describe(Exclude(store, request.selection()), store, reply);
}

absl::Status OnInclude(Call&, Store& store, const v1::IncludeTransitionsRequest& request,
                       v1::IncludeTransitionsResponse& reply) {
  return Describe(Include(store, request.selection()), store, reply);
}

absl::Status OnListClients(Call&, Store& store, const v1::ListClientsRequest& request,
                           v1::ListClientsResponse& reply) {
  const auto clients = store.log()->Clients(request.after(), kClientsAReply);
  QB_RETURN_IF_ERROR(store.Noticing(clients.status()));
  reply.mutable_client_ids()->Assign(clients->begin(), clients->end());
  return absl::OkStatus();
}

}  // namespace

void AddLogRoutes(Routes& routes) {
  routes.Download("ReadTransitions", Right::kRead, OnReadTransitions);
  routes.Unary("ExcludeTransitions", Right::kWrite, OnExclude);
  routes.Unary("IncludeTransitions", Right::kWrite, OnInclude);
  routes.Unary("ListClients", Right::kRead, OnListClients);
}

}  // namespace qbound
