#include "qbound/v1/log.grpc.pb.h"
#include "server/rpc/services.h"
#include "server/store/selection.h"

namespace qbound {
namespace {

class LogHandlers final : public Handlers<v1::LogService> {
 public:
  using Handlers::Handlers;

  grpc::Status ReadTransitions(grpc::ServerContext* context,
                               const v1::ReadTransitionsRequest* request,
                               grpc::ServerWriter<v1::ReadTransitionsResponse>* stream) override {
    return calls_.Stream(context, "ReadTransitions", Right::kRead, [&](Call& call) {
      QB_ASSIGN_OR_RETURN(const auto store, call.store(request->store()));
      return ReadSelection(*store, request->selection(),
                           [&](const auto& reply) { return call.Write(*stream, reply); });
    });
  }

  grpc::Status ExcludeTransitions(grpc::ServerContext* context,
                                  const v1::ExcludeTransitionsRequest* request,
                                  v1::ExcludeTransitionsResponse* reply) override {
    return OnStore(context, "ExcludeTransitions", Right::kWrite, request, [&](Store& store, Call&) {
      return Describe(Exclude(store, request->selection()), store, reply);
    });
  }

  grpc::Status IncludeTransitions(grpc::ServerContext* context,
                                  const v1::IncludeTransitionsRequest* request,
                                  v1::IncludeTransitionsResponse* reply) override {
    return OnStore(context, "IncludeTransitions", Right::kWrite, request, [&](Store& store, Call&) {
      return Describe(Include(store, request->selection()), store, reply);
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLogService(Calls& calls) {
  return std::make_unique<LogHandlers>(calls);
}

}  // namespace qbound
