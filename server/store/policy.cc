#include "server/store/policy.h"

#include "server/bounds/choice.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

// a - b, rounded up, and not below 0.
double Excess(double a, double b) { return a > b ? std::nextafter(a - b, kInfinity) : 0; }

// Of Q* at the point, or of V* at its state.
void FillValue(const View& view, const Point& point, bool has_action, v1::Value& value) {
  Interval bound = kEverything;
  if (const Bounds* bounds = view.bounds()) {
    bound = has_action ? bounds->Q(point) : bounds->V(point);
    value.set_lower(bound.lo);
    value.set_upper(bound.hi);
  }
  if (view.estimate->empty()) return;
  value.set_estimate(bound.Clamp(has_action ? view.estimate->Q(point) : view.estimate->V(point)));
}

// The actions within max_deviation of the baseline.
absl::StatusOr<Box> Leeway(const Space& space, const v1::ActRequest& request) {
  Box box = space.box();
  if (request.baseline().empty() && request.max_deviation().empty()) return box;
  Point baseline{};
  QB_RETURN_IF_ERROR(Encode("baseline", request.baseline(), space, ActionAxes(space), baseline));
  if (request.max_deviation_size() != space.actions()) {
    return Invalid("max_deviation", "goes with baseline, and has one number for each action axis");
  }
  for (int a = 0, i = space.states; i < space.size(); ++a, ++i) {
    const double deviation = request.max_deviation(a);
    if (!(deviation >= 0)) return Invalid(Indexed("max_deviation", a), "must be 0 or more");
    const double centre = space.axes[i].Decode(baseline[i]);
    box[i] = CoordinatesIn(space.axes[i], Interval{centre, centre}.Widened(deviation));
  }
  return box;
}

std::optional<Rule> RuleOf(v1::Policy policy) {
  switch (policy) {
    case v1::POLICY_LOWER:
      return Rule::kLower;
    case v1::POLICY_UPPER:
      return Rule::kUpper;
    case v1::POLICY_MIDPOINT:
      return Rule::kMidpoint;
    case v1::POLICY_WIDEST:
      return Rule::kWidest;
    default:
      return std::nullopt;
  }
}

absl::Status CheckAnswerable(const View& view, const v1::ActRequest& request) {
  if (!v1::Policy_IsValid(request.policy())) return Invalid("policy", "is not a known policy");
  if (request.has_floor()) {
    QB_RETURN_IF_ERROR(CheckNumber("floor", request.floor()));
    QB_RETURN_IF_ERROR(RequireCertificate(view, "floor"));
  }
  const bool by_bounds = RuleOf(request.policy()).has_value();
  if (by_bounds) QB_RETURN_IF_ERROR(RequireCertificate(view, v1::Policy_Name(request.policy())));
  const bool has_data =
      !view.estimate->empty() || (view.certificate && view.bounds()->samples() > 0);
  if (has_data || request.policy() == v1::POLICY_EXPLORE) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the store has learned from no data yet; submit transitions if it has none, and call Settle, "
      "or ask for POLICY_EXPLORE");
}

// The estimate's choice among the admitted actions. The bounds choose if it finds none.
Point Propose(const View& view, const Point& state, const Box& leeway, const Admission& admission,
              std::optional<uint64_t> exploring) {
  const Bounds* bounds = view.bounds();
  if (!exploring && view.estimate->empty()) {
    return Choose(*bounds, state, leeway, Rule::kMidpoint, admission);
  }
  const auto choose = [&](const ActionLimits& limits) {
    return exploring ? view.estimate->Explore(state, limits, *exploring)
                     : view.estimate->Best(state, limits);
  };
  const auto admitted = [&](const Point& point) { return admission.Admits(bounds->Q(point)); };
  // Most choices are admitted, and checking every action costs more than choosing twice.
  Point point = choose({.box = leeway});
  if (bounds == nullptr || admitted(point)) return point;
  point = choose({.box = leeway, .allowed = admitted});
  if (admitted(point)) return point;
  return Choose(*bounds, state, leeway, exploring ? Rule::kWidest : Rule::kMidpoint, admission);
}

}  // namespace

absl::Status RequireCertificate(const View& view, std::string_view what) {
  if (view.certificate) return absl::OkStatus();
  return absl::FailedPreconditionError(
      std::string(what) +
      (view.refutation ? " needs bounds, and the store's declaration is refuted; its "
                         "status says why and what to change"
                       : " needs bounds; declare value_slopes or plant_slopes in the spec"));
}

absl::Status Act(const View& view, const v1::ActRequest& request, uint64_t seed,
                 v1::ActResponse& reply) {
  const Space& space = view.space();
  Point state{};
  QB_RETURN_IF_ERROR(Encode("state", request.state(), space, StateAxes(space), state));
  QB_ASSIGN_OR_RETURN(const Box leeway, Leeway(space, request));
  QB_RETURN_IF_ERROR(CheckAnswerable(view, request));

  const Bounds* bounds = view.bounds();
  const Interval best = bounds != nullptr ? bounds->V(state) : kEverything;
  const Admission admission{best.lo, request.has_floor() ? request.floor() : -kInfinity};
  const std::optional<Rule> rule = RuleOf(request.policy());
  const bool explores = request.policy() == v1::POLICY_EXPLORE;
  const Point point =
      rule ? Choose(*bounds, state, leeway, *rule, admission)
           : Propose(view, state, leeway, admission, explores ? std::optional(seed) : std::nullopt);

  Decode(point, space, ActionAxes(space), *reply.mutable_action());
  FillValue(view, point, true, *reply.mutable_value());
  reply.set_guarantee(view.guarantee());
  reply.set_coverage(view.estimate->empty() ? 0 : view.estimate->Coverage(state));
  if (bounds != nullptr) {
    reply.set_regret_bound(Excess(best.hi, reply.value().lower()));
    reply.set_below_floor(reply.value().lower() < admission.floor);
  }
  return absl::OkStatus();
}

absl::Status Evaluate(const View& view, const v1::EvaluateRequest& request,
                      const Cancelled& cancelled, v1::EvaluateResponse& reply) {
  const Space& space = view.space();
  QB_RETURN_IF_ERROR(CheckCount("points", request.points_size()));
  std::vector<Point> points(request.points_size());
  for (int k = 0; k < request.points_size(); ++k) {
    const v1::Point& given = request.points(k);
    absl::Status encoded = Encode("state", given.state(), space, StateAxes(space), points[k]);
    if (encoded.ok() && !given.action().empty()) {
      encoded = Encode("action", given.action(), space, ActionAxes(space), points[k]);
    }
    if (!encoded.ok()) return Within(Indexed("points", k), encoded);
  }
  for (int k = 0; k < request.points_size(); ++k) {
    if (k % 64 == 63) QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    FillValue(view, points[k], !request.points(k).action().empty(), *reply.add_values());
  }
  reply.set_guarantee(view.guarantee());
  return absl::OkStatus();
}

absl::Status Assess(const View& view, const v1::AssessRequest& request, v1::AssessResponse& reply) {
  const Space& space = view.space();
  Point point{};
  QB_RETURN_IF_ERROR(Encode("state", request.state(), space, StateAxes(space), point));
  QB_RETURN_IF_ERROR(Encode("action", request.action(), space, ActionAxes(space), point));
  QB_RETURN_IF_ERROR(RequireCertificate(view, "Assess"));
  FillValue(view, point, true, *reply.mutable_value());
  const Interval best = view.bounds()->V(point);
  const double least = best.lo - reply.value().upper();
  reply.set_regret_bound(Excess(best.hi, reply.value().lower()));
  reply.set_least_regret(least > 0 ? std::nextafter(least, 0.0) : 0);
  reply.set_suboptimal(least > 0);
  return absl::OkStatus();
}

}  // namespace qbound
