#include "qbound/v1/policy.grpc.pb.h"
#include "server/rpc/services.h"
#include "server/store/control_session.h"
#include "server/store/policy.h"

namespace qbound {
namespace {

class PolicyHandlers final : public Handlers<v1::PolicyService> {
 public:
  using Handlers::Handlers;

  grpc::Status Act(grpc::ServerContext* context, const v1::ActRequest* request,
                   v1::ActResponse* reply) override {
    return OnStore(context, "Act", Right::kRead, request, [&](Store& store, Call&) {
      return qbound::Act(*store.view(), *request, store.NextSeed(), *reply);
    });
  }

  grpc::Status Evaluate(grpc::ServerContext* context, const v1::EvaluateRequest* request,
                        v1::EvaluateResponse* reply) override {
    return OnStore(context, "Evaluate", Right::kRead, request, [&](Store& store, Call&) {
      return qbound::Evaluate(*store.view(), *request, *reply);
    });
  }

  grpc::Status Assess(grpc::ServerContext* context, const v1::AssessRequest* request,
                      v1::AssessResponse* reply) override {
    return OnStore(context, "Assess", Right::kRead, request, [&](Store& store, Call&) {
      return qbound::Assess(*store.view(), *request, *reply);
    });
  }

  grpc::Status Control(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::ControlResponse, v1::ControlRequest>* stream) override {
    return calls_.Stream(context, "Control", Right::kRead, [&](Call& call) {
      ControlSession session(call.registry(), call.cancelled());
      for (v1::ControlRequest request; call.Read(*stream, request);) {
        if (request.has_submit()) QB_RETURN_IF_ERROR(call.Require(Right::kWrite));
        v1::ControlResponse reply;
        QB_RETURN_IF_ERROR(session.Step(request, reply));
        call.Answered();
        call.Write(*stream, reply);
      }
      return session.Finish();
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakePolicyService(Calls& calls) {
  return std::make_unique<PolicyHandlers>(calls);
}

}  // namespace qbound
