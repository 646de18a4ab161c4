#pragma once

#include "qbound/v1/policy.pb.h"
#include "server/store/store.h"

// The queries of policy.h, put to the version that a request names.

namespace qbound {

inline constexpr char kLatest[] = "latest";

struct Served {
  std::shared_ptr<const View> view;
  // What may be said now. Unless it is CERTIFIED, any bounds in the view still shape the actions,
  // which must not change, but are not to be shown.
  v1::Guarantee guarantee;
  std::optional<uint64_t> transitions;  // of a pin: the length of the log when it was made
};

// Only a store's present learners test a declaration against new data. So a pin's bounds hold their
// guarantee while the store still makes the same claims, and is not refuted.
v1::Guarantee GuaranteeOf(const View& version, const View& latest);

// `version` is as in an ActRequest.
absl::StatusOr<Served> Serve(const Store& store, const std::string& version);

absl::Status Answer(Store& store, const v1::ActRequest& request, v1::ActResponse& reply);
absl::Status Answer(const Store& store, const v1::EvaluateRequest& request,
                    const Cancelled& cancelled, v1::EvaluateResponse& reply);
// By the latest version, whose bounds are the narrowest.
absl::Status Answer(const Store& store, const v1::AssessRequest& request,
                    v1::AssessResponse& reply);

}  // namespace qbound
