#include "server/store/queries/answers.h"

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "server/store/queries/policy.h"

namespace qbound {
namespace {

void WithholdBounds(v1::Value& value) {
  value.clear_lower();
  value.clear_upper();
}

}  // namespace

v1::Guarantee GuaranteeOf(const View& version, const View& latest) {
  if (version.claims != latest.claims) return v1::GUARANTEE_NONE;
  return latest.refutation ? v1::GUARANTEE_REFUTED : version.guarantee();
}

absl::StatusOr<Served> Serve(const Store& store, const std::string& version) {
  const std::shared_ptr<const View> latest = store.view();
  const std::shared_ptr<const Roster> roster = store.pins().roster();
  if (const Pin* pin = version.empty() ? roster->live() : roster->Find(version)) {
    QB_ASSIGN_OR_RETURN(const auto view, pin->view());
    return Served{view, GuaranteeOf(*view, *latest), pin->header().transitions()};
  }
  if (version.empty() || version == kLatest || version == latest->version) {
    return Served{latest, latest->guarantee()};
  }
  QB_RETURN_IF_ERROR(CheckName("version", version));
  return absl::NotFoundError(absl::StrFormat(
      "version: '%s' is neither pinned nor the latest of store '%s'; list its versions", version,
      store.name()));
}

absl::Status Answer(Store& store, const v1::ActRequest& request, v1::ActResponse& reply) {
  QB_ASSIGN_OR_RETURN(const Served served, Serve(store, request.version()));
  const bool certified = served.guarantee == v1::GUARANTEE_CERTIFIED;
  if (request.has_floor() && served.view->certificate && !certified) {
    return absl::FailedPreconditionError(
        "floor needs bounds, and this pin's are withheld, as the store's declaration is refuted or "
        "has changed; promote a version that is certified");
  }
  QB_RETURN_IF_ERROR(Act(*served.view, request, store.NextSeed(), reply));
  reply.set_version(served.view->version);
  reply.set_guarantee(served.guarantee);
  if (!certified) {
    WithholdBounds(*reply.mutable_value());
    reply.clear_regret_bound();
  }
  if (!request.baseline().empty()) store.CountBaseline(reply.outside_envelope());
  return absl::OkStatus();
}

absl::Status Answer(const Store& store, const v1::EvaluateRequest& request,
                    const Cancelled& cancelled, v1::EvaluateResponse& reply) {
  QB_ASSIGN_OR_RETURN(const Served served, Serve(store, request.version()));
  QB_RETURN_IF_ERROR(Evaluate(*served.view, request, cancelled, reply));
  reply.set_version(served.view->version);
  reply.set_guarantee(served.guarantee);
  if (served.guarantee != v1::GUARANTEE_CERTIFIED) {
    for (v1::Value& value : *reply.mutable_values()) WithholdBounds(value);
  }
  return absl::OkStatus();
}

absl::Status Answer(const Store& store, const v1::AssessRequest& request,
                    v1::AssessResponse& reply) {
  const std::shared_ptr<const View> latest = store.view();
  reply.set_version(latest->version);
  return Assess(*latest, request, reply);
}

}  // namespace qbound
