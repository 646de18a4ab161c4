#include "qbound/v1/log.pb.h"
#include "server/rpc/routes.h"
#include "server/store/selection.h"

namespace qbound {
namespace {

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

}  // namespace

void AddLogRoutes(Routes& routes) {
  routes.Download("ReadTransitions", Right::kRead, OnReadTransitions);
  routes.Unary("ExcludeTransitions", Right::kWrite, OnExclude);
  routes.Unary("IncludeTransitions", Right::kWrite, OnInclude);
}

}  // namespace qbound
