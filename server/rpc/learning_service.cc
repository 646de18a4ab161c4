#include "qbound/v1/learning.pb.h"
#include "server/rpc/routes.h"
#include "server/store/queries/advice.h"

namespace qbound {
namespace {

template <typename Request, typename Reply>
absl::Status OnSubmit(Call&, Store& store, const Request& request, Reply& reply) {
  QB_ASSIGN_OR_RETURN(storage::Batch batch,
                      store.Pack(request.transitions(), request.client_id(), request.sequence()));
  QB_ASSIGN_OR_RETURN(const uint64_t transitions, store.journal().Write(std::move(batch)));
  reply.set_transitions(transitions);
  return absl::OkStatus();
}

// The next batch is read only once this one is on disk, which holds a fast sender back.
absl::Status OnSubmitStream(Call& call) {
  for (v1::SubmitStreamRequest request; call.Read(request);) {
    QB_ASSIGN_OR_RETURN(const auto store, call.store(request.store()));
    v1::SubmitStreamResponse reply;
    reply.set_sequence(request.sequence());
    QB_RETURN_IF_ERROR(OnSubmit(call, *store, request, reply));
    call.Answered();
    call.Write(reply);
  }
  return absl::OkStatus();
}

absl::Status OnSettle(Call& call, Store& store, const v1::SettleRequest&, v1::SettleResponse&) {
  return store.Settle(call.cancelled());
}

absl::Status OnSuggest(Call& call, Store& store, const v1::SuggestRequest& request,
                       v1::SuggestResponse& reply) {
  return Suggest(*store.study(), request, call.cancelled(), reply);
}

absl::Status OnSuggestSlopes(Call& call, Store& store, const v1::SuggestSlopesRequest& request,
                             v1::SuggestSlopesResponse& reply) {
  return SuggestSlopes(store, request, call.cancelled(), reply);
}

absl::Status OnForecast(Call&, Store& store, const v1::ForecastRequest& request,
                        v1::ForecastResponse& reply) {
  return ForecastTransitions(*store.view(), request, reply);
}

}  // namespace

void AddLearningRoutes(Routes& routes) {
  routes.Unary("Submit", Right::kWrite, OnSubmit<v1::SubmitRequest, v1::SubmitResponse>);
  routes.Stream<v1::SubmitStreamRequest>("SubmitStream", Right::kWrite, OnSubmitStream);
  routes.Unary("Settle", Right::kRead, OnSettle);
  // It hands the points out, so that nobody else gets them: a write.
  routes.Unary("Suggest", Right::kWrite, OnSuggest);
  routes.Unary("SuggestSlopes", Right::kRead, OnSuggestSlopes);
  routes.Unary("Forecast", Right::kRead, OnForecast);
}

}  // namespace qbound
