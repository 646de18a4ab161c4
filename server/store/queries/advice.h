#pragma once

#include "qbound/v1/learning.pb.h"
#include "server/store/store.h"

// What a store can tell its owner about going on: where to sample, for how long, and what to
// declare.

namespace qbound {

absl::Status Suggest(Study& study, const v1::SuggestRequest& request, const Cancelled& cancelled,
                     v1::SuggestResponse& reply);
absl::Status ForecastTransitions(const View& view, const v1::ForecastRequest& request,
                                 v1::ForecastResponse& reply);
absl::Status SuggestSlopes(Store& store, const v1::SuggestSlopesRequest& request,
                           const Cancelled& cancelled, v1::SuggestSlopesResponse& reply);

}  // namespace qbound
