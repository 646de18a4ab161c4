#pragma once

#include "qbound/v1/model.pb.h"
#include "server/store/store.h"

// What a store's model says of its plant, and how far the log bears that out.

namespace qbound {

absl::Status Predict(const View& view, const v1::PredictRequest& request,
                     const Cancelled& cancelled, v1::PredictResponse& reply);

// Reads at most 50,000 transitions and fits a few models to 2,000 of them, however long the log.
absl::Status Diagnose(Store& store, const Cancelled& cancelled, v1::DiagnoseResponse& reply);

}  // namespace qbound
