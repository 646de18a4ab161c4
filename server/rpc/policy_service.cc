#include "qbound/v1/policy.pb.h"
#include "server/rpc/routes.h"
#include "server/store/queries/answers.h"
#include "server/store/queries/control_session.h"

namespace qbound {
namespace {

absl::Status OnAct(Call&, Store& store, const v1::ActRequest& request, v1::ActResponse& reply) {
  return Answer(store, request, reply);
}

absl::Status OnEvaluate(Call& call, Store& store, const v1::EvaluateRequest& request,
                        v1::EvaluateResponse& reply) {
  return Answer(store, request, call.cancelled(), reply);
}

absl::Status OnAssess(Call&, Store& store, const v1::AssessRequest& request,
                      v1::AssessResponse& reply) {
  return Answer(store, request, reply);
}

absl::Status OnControl(Call& call) {
  ControlSession session(call.registry(), call.cancelled());
  for (v1::ControlRequest request; call.Read(request);) {
    if (request.has_submit()) QB_RETURN_IF_ERROR(call.Require(Right::kWrite));
    v1::ControlResponse reply;
    QB_RETURN_IF_ERROR(session.Step(request, reply));
    call.Answered();
    call.Write(reply);
  }
  return session.Finish();
}

}  // namespace

void AddPolicyRoutes(Routes& routes) {
  routes.Unary("Act", Right::kRead, OnAct);
  routes.Unary("Evaluate", Right::kRead, OnEvaluate);
  routes.Unary("Assess", Right::kRead, OnAssess);
  routes.Stream<v1::ControlRequest>("Control", Right::kRead, OnControl);
}

}  // namespace qbound
