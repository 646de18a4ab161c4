#include "server/store/queries/query.h"

#include "absl/strings/str_format.h"
#include "server/space/dimension.h"

namespace qbound {
namespace {

using Dimensions = std::array<QbDimension, kMaxAxes>;

// It points into `axes`, and leaves out the parameters.
QbLayout LayoutOf(const Space& space, Dimensions& axes) {
  std::ranges::transform(space.axes, axes.begin(), DimensionOf);
  return {.states = space.states,
          .actions = space.actions(),
          .state = axes.data(),
          .action = axes.data() + space.states};
}

// `state` with the centre as its action. Nothing if the pair is left out.
absl::StatusOr<std::optional<Point>> EncodeTether(const char* centre_field, const Numbers& centre,
                                                  const char* reach_field, const Numbers& reach,
                                                  const Space& space, Point state) {
  if (centre.empty() && reach.empty()) return std::nullopt;
  QB_RETURN_IF_ERROR(Encode(centre_field, centre, space, ActionAxes(space), state));
  if (reach.size() != space.actions()) {
    return Invalid(reach_field, absl::StrFormat("goes with %s, and has one number for each action "
                                                "axis",
                                                centre_field));
  }
  for (int a = 0; a < reach.size(); ++a) {
    if (!(reach[a] >= 0)) return Invalid(Indexed(reach_field, a), "must be 0 or more");
  }
  return state;
}

}  // namespace

absl::Status EncodeParameters(const Numbers& parameters, const Space& space, Point& point) {
  const int count = static_cast<int>(space.parameters.size());
  if (parameters.size() != count) {
    return Invalid("parameters",
                   absl::StrFormat("has %d numbers; send %d, one for each that the spec declares",
                                   parameters.size(), count));
  }
  for (int k = 0; k < count; ++k) {
    const QbDimension axis = DimensionOf(space.parameters[k]);
    if (QbEncodeInRange(&axis, parameters[k], &point[space.size() + k])) continue;
    return Invalid(
        Indexed("parameters", k),
        absl::StrFormat("%.9g is outside its range, %.9g to %.9g; widen that in the spec",
                        parameters[k], axis.lo, axis.hi));
  }
  return absl::OkStatus();
}

absl::StatusOr<Query> Query::From(const Space& space, const v1::ActRequest& request) {
  Query query(space, request);
  QB_RETURN_IF_ERROR(Encode("state", request.state(), space, StateAxes(space), query.state_));
  QB_RETURN_IF_ERROR(EncodeParameters(request.parameters(), space, query.state_));
  QB_ASSIGN_OR_RETURN(query.baseline_, EncodeTether("baseline", request.baseline(), "max_deviation",
                                                    request.max_deviation(), space, query.state_));
  QB_ASSIGN_OR_RETURN(query.previous_,
                      EncodeTether("previous_action", request.previous_action(), "max_change",
                                   request.max_change(), space, query.state_));
  Dimensions axes;
  const QbLayout layout = LayoutOf(space, axes);
  query.outside_envelope_ = QbIsOutsideEnvelope(&layout, query.state_.data());
  return query;
}

const double* Query::ActionOf(const std::optional<Point>& point) const {
  return point ? point->data() + space_.states : nullptr;
}

QbGuard Query::Guard() const {
  return {.baseline = {ActionOf(baseline_), request_.max_deviation().data()},
          .previous = {ActionOf(previous_), request_.max_change().data()},
          .outside_envelope = outside_envelope_};
}

Point Query::NearestToBaseline() const {
  const QbGuard guard = Guard();
  Dimensions axes;
  const QbLayout layout = LayoutOf(space_, axes);
  Point point = state_;
  QbNearestAllowed(&layout, &guard, point.data() + space_.states);
  return point;
}

Query::Leeway Query::Allowed(const std::optional<Point>& wish) const {
  const QbGuard guard = Guard();
  Dimensions axes;
  const QbLayout layout = LayoutOf(space_, axes);
  QbLimits limits{};
  Leeway leeway{space_.box(), QbLeeway(&layout, &guard, ActionOf(wish), &limits) != 0};
  for (int a = 0; a < layout.actions; ++a) {
    leeway.box[layout.states + a] = {limits.lo[a], limits.hi[a]};
  }
  return leeway;
}

}  // namespace qbound
