#include "server/rpc/routes.h"
#include "server/store/evidence/trial.h"
#include "server/store/versions/comparison.h"
#include "server/store/versions/versions.h"

namespace qbound {
namespace {

absl::Status OnGetPolicy(Call&, Store& store, const v1::GetPolicyRequest& request,
                         v1::GetPolicyResponse& reply) {
  return GetPolicy(store, request, reply);
}

absl::Status OnPinVersion(Call&, Store& store, const v1::PinVersionRequest& request,
                          v1::PinVersionResponse& reply) {
  QB_ASSIGN_OR_RETURN(*reply.mutable_version(), PinVersion(store, request));
  return absl::OkStatus();
}

absl::Status OnListVersions(Call&, Store& store, const v1::ListVersionsRequest&,
                            v1::ListVersionsResponse& reply) {
  for (v1::Version& version : ListVersions(store)) *reply.add_versions() = std::move(version);
  return absl::OkStatus();
}

absl::Status OnCompareVersions(Call& call, Store& store, const v1::CompareVersionsRequest& request,
                               v1::CompareVersionsResponse& reply) {
  return CompareVersions(store, request, call.cancelled(), reply);
}

absl::Status OnPromoteVersion(Call&, Store& store, const v1::PromoteVersionRequest& request,
                              v1::PromoteVersionResponse& reply) {
  QB_ASSIGN_OR_RETURN(*reply.mutable_live(), PromoteVersion(store, request.version()));
  return absl::OkStatus();
}

absl::Status OnRollBackVersion(Call&, Store& store, const v1::RollBackVersionRequest&,
                               v1::RollBackVersionResponse& reply) {
  QB_ASSIGN_OR_RETURN(*reply.mutable_live(), RollBackVersion(store));
  return absl::OkStatus();
}

absl::Status OnUnpinVersion(Call&, Store& store, const v1::UnpinVersionRequest& request,
                            v1::UnpinVersionResponse& reply) {
  QB_ASSIGN_OR_RETURN(*reply.mutable_live(), UnpinVersion(store, request.version()));
  return absl::OkStatus();
}

absl::Status OnVerify(Call& call) {
  v1::VerifyRequest request;
  v1::VerifyResponse reply;
  if (!call.Read(request) || !request.has_trial()) {
    return absl::InvalidArgumentError("trial: the first request must have one");
  }
  QB_ASSIGN_OR_RETURN(const auto store, call.store(request.trial().store()));
  QB_ASSIGN_OR_RETURN(TrialSession session, TrialSession::Begin(store, request.trial(), reply));
  while (call.Write(reply) && !reply.has_evidence() && call.Read(request)) {
    QB_RETURN_IF_ERROR(session.Step(request, call.cancelled(), reply));
    call.Answered();
  }
  return absl::OkStatus();
}

}  // namespace

void AddVersionRoutes(Routes& routes) {
  routes.Unary("GetPolicy", Right::kRead, OnGetPolicy);
  routes.Unary("PinVersion", Right::kWrite, OnPinVersion);
  routes.Unary("ListVersions", Right::kRead, OnListVersions);
  routes.Unary("CompareVersions", Right::kRead, OnCompareVersions);
  routes.Unary("PromoteVersion", Right::kWrite, OnPromoteVersion);
  routes.Unary("RollBackVersion", Right::kWrite, OnRollBackVersion);
  routes.Unary("UnpinVersion", Right::kWrite, OnUnpinVersion);
  routes.Stream<v1::VerifyRequest>("Verify", Right::kRead, OnVerify);
}

}  // namespace qbound
