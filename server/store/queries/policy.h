#pragma once

#include "qbound/v1/policy.pb.h"
#include "server/store/host.h"
#include "server/store/learning/view.h"

// The queries. Each reads one view, so its figures fit together.

namespace qbound {

absl::Status Act(const View& view, const v1::ActRequest& request, uint64_t seed,
                 v1::ActResponse& reply);
absl::Status Evaluate(const View& view, const v1::EvaluateRequest& request,
                      const Cancelled& cancelled, v1::EvaluateResponse& reply);
absl::Status Assess(const View& view, const v1::AssessRequest& request, v1::AssessResponse& reply);

// FAILED_PRECONDITION unless the view has bounds. `what` names the thing that needs them.
absl::Status RequireCertificate(const View& view, std::string_view what);

}  // namespace qbound
