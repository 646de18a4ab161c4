#include "qbound/v1/learning.grpc.pb.h"
#include "server/rpc/services.h"
#include "server/store/advice.h"

namespace qbound {
namespace {

template <typename Request, typename Reply>
absl::Status WriteBatch(Store& store, const Request& request, Reply& reply) {
  QB_ASSIGN_OR_RETURN(storage::Batch batch,
                      store.Pack(request.transitions(), request.client_id(), request.sequence()));
  QB_ASSIGN_OR_RETURN(const uint64_t transitions, store.journal().Write(std::move(batch)));
  reply.set_transitions(transitions);
  return absl::OkStatus();
}

class LearningHandlers final : public Handlers<v1::LearningService> {
 public:
  using Handlers::Handlers;

  grpc::Status Submit(grpc::ServerContext* context, const v1::SubmitRequest* request,
                      v1::SubmitResponse* reply) override {
    return OnStore(context, "Submit", Right::kWrite, request,
                   [&](Store& store, Call&) { return WriteBatch(store, *request, *reply); });
  }

  grpc::Status SubmitStream(grpc::ServerContext* context,
                            grpc::ServerReaderWriter<v1::SubmitStreamResponse,
                                                     v1::SubmitStreamRequest>* stream) override {
    return calls_.Stream(context, "SubmitStream", Right::kWrite, [&](Call& call) {
      // The next batch is read only once this one is on disk, which holds a fast sender back.
      for (v1::SubmitStreamRequest request; call.Read(*stream, request);) {
        QB_ASSIGN_OR_RETURN(const auto store, call.store(request.store()));
        v1::SubmitStreamResponse reply;
        reply.set_sequence(request.sequence());
        QB_RETURN_IF_ERROR(WriteBatch(*store, request, reply));
        call.Answered();
        call.Write(*stream, reply);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Settle(grpc::ServerContext* context, const v1::SettleRequest* request,
                      v1::SettleResponse* /*reply*/) override {
    return OnStore(context, "Settle", Right::kRead, request,
                   [&](Store& store, Call& call) { return store.Settle(call.cancelled()); });
  }

  // It hands the points out, so that nobody else gets them: a write.
  grpc::Status Suggest(grpc::ServerContext* context, const v1::SuggestRequest* request,
                       v1::SuggestResponse* reply) override {
    return OnStore(context, "Suggest", Right::kWrite, request, [&](Store& store, Call&) {
      return qbound::Suggest(*store.study(), *request, *reply);
    });
  }

  grpc::Status SuggestSlopes(grpc::ServerContext* context, const v1::SuggestSlopesRequest* request,
                             v1::SuggestSlopesResponse* reply) override {
    return OnStore(context, "SuggestSlopes", Right::kRead, request, [&](Store& store, Call&) {
      return qbound::SuggestSlopes(store, *request, *reply);
    });
  }

  grpc::Status Forecast(grpc::ServerContext* context, const v1::ForecastRequest* request,
                        v1::ForecastResponse* reply) override {
    return OnStore(context, "Forecast", Right::kRead, request, [&](Store& store, Call&) {
      return ForecastTransitions(*store.view(), *request, *reply);
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLearningService(Calls& calls) {
  return std::make_unique<LearningHandlers>(calls);
}

}  // namespace qbound
