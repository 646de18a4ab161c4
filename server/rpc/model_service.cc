#include "qbound/v1/model.pb.h"
#include "server/rpc/routes.h"
#include "server/store/diagnosis/diagnosis.h"

namespace qbound {
namespace {

absl::Status OnPredict(Call& call, Store& store, const v1::PredictRequest& request,
                       v1::PredictResponse& reply) {
  return Predict(*store.view(), request, call.cancelled(), reply);
}

absl::Status OnDiagnose(Call& call, Store& store, const v1::DiagnoseRequest&,
                        v1::DiagnoseResponse& reply) {
  return Diagnose(store, call.cancelled(), reply);
}

}  // namespace

void AddModelRoutes(Routes& routes) {
  routes.Unary("Predict", Right::kRead, OnPredict);
  routes.Unary("Diagnose", Right::kRead, OnDiagnose);
}

}  // namespace qbound
