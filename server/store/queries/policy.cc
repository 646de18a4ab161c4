#include "server/store/queries/policy.h"

#include "server/bounds/choice.h"
#include "server/parallel/parallel.h"
#include "server/space/z_order.h"
#include "server/store/queries/query.h"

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

// Whether anything has been learned that the policy can go by.
bool CanChoose(const View& view, v1::Policy policy) {
  if (!view.estimate->empty() || policy == v1::POLICY_EXPLORE) return true;
  return policy != v1::POLICY_ESTIMATE && view.certificate && view.bounds()->samples() > 0;
}

absl::Status CheckAnswerable(const View& view, const v1::ActRequest& request) {
  if (!v1::Policy_IsValid(request.policy())) return Invalid("policy", "is not a known policy");
  if (request.has_floor()) {
    if (request.policy() == v1::POLICY_ESTIMATE) {
      return Invalid("floor",
                     "is a matter of bounds, which POLICY_ESTIMATE ignores; leave one out");
    }
    QB_RETURN_IF_ERROR(CheckNumber("floor", request.floor()));
    QB_RETURN_IF_ERROR(RequireCertificate(view, "floor"));
  }
  const bool by_bounds = RuleOf(request.policy()).has_value();
  if (by_bounds) QB_RETURN_IF_ERROR(RequireCertificate(view, v1::Policy_Name(request.policy())));
  if (CanChoose(view, request.policy()) || !request.baseline().empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the store has learned from no data yet; submit transitions if it has none, and call Settle, "
      "or give a baseline, or ask for POLICY_EXPLORE");
}

// The estimate's choice among the admitted actions. The bounds choose if it finds none.
Point Propose(const View& view, const Point& state, const Box& leeway, const Admission& admission,
              std::optional<uint64_t> exploring, bool escorted = false) {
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
  Point point = choose({.box = leeway, .escorted = escorted});
  if (bounds == nullptr || admitted(point)) return point;
  point = choose({.box = leeway, .allowed = admitted, .escorted = escorted});
  if (admitted(point)) return point;
  return Choose(*bounds, state, leeway, exploring ? Rule::kWidest : Rule::kMidpoint, admission);
}

// What the bounds say of V* at a state.
Interval BestValue(const View& view, const Point& state) {
  return view.certificate ? view.bounds()->V(state) : kEverything;
}

Point Decide(const View& view, const Query& query, v1::Policy policy, const Admission& admission,
             uint64_t seed) {
  if (!CanChoose(view, policy)) return query.NearestToBaseline();
  const auto choose = [&](const Box& box) {
    if (const std::optional<Rule> rule = RuleOf(policy)) {
      return Choose(*view.bounds(), query.state(), box, *rule, admission);
    }
    if (policy == v1::POLICY_ESTIMATE) return view.estimate->Best(query.state(), {.box = box});
    return Propose(view, query.state(), box, admission,
                   policy == v1::POLICY_EXPLORE ? std::optional(seed) : std::nullopt,
                   static_cast<bool>(query.baseline()));
  };
  const Query::Leeway leeway = query.Allowed();
  return choose(leeway.at_seam ? query.Allowed(choose(view.space().box())).box : leeway.box);
}

// What the default policy would do in the baseline's place.
void FillGain(const View& view, const Query& query, Interval best, v1::ActResponse& reply) {
  const Space& space = view.space();
  const Point preferred = Propose(view, query.state(), space.box(), {best.lo}, std::nullopt);
  const auto estimate = [&](const Point& point) {
    v1::Value value;
    FillValue(view, point, true, value);
    return value.estimate();
  };
  Decode(preferred, space, ActionAxes(space), *reply.mutable_preferred_action());
  reply.set_expected_gain(estimate(preferred) - estimate(*query.baseline()));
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
  QB_ASSIGN_OR_RETURN(const Query query, Query::From(space, request));
  QB_RETURN_IF_ERROR(CheckAnswerable(view, request));

  const Interval best = BestValue(view, query.state());
  const Admission admission{best.lo, request.has_floor() ? request.floor() : -kInfinity};
  const Point point = Decide(view, query, request.policy(), admission, seed);

  Decode(point, space, ActionAxes(space), *reply.mutable_action());
  FillValue(view, point, true, *reply.mutable_value());
  reply.set_guarantee(view.guarantee());
  reply.set_coverage(view.estimate->empty() ? 0 : view.estimate->Coverage(query.state()));
  reply.set_outside_envelope(query.outside_envelope());
  if (query.baseline() && !view.estimate->empty()) FillGain(view, query, best, reply);
  if (view.certificate) {
    reply.set_regret_bound(Excess(best.hi, reply.value().lower()));
    reply.set_below_floor(reply.value().lower() < admission.floor);
  }
  return absl::OkStatus();
}

absl::Status Evaluate(const View& view, const v1::EvaluateRequest& request,
                      const Cancelled& cancelled, v1::EvaluateResponse& reply) {
  const Space& space = view.space();
  QB_RETURN_IF_ERROR(CheckCount("points", request.points_size()));
  Point with_parameters{};
  QB_RETURN_IF_ERROR(EncodeParameters(request.parameters(), space, with_parameters));
  std::vector<Point> points(request.points_size(), with_parameters);
  for (int k = 0; k < request.points_size(); ++k) {
    const v1::Point& given = request.points(k);
    absl::Status encoded = Encode("state", given.state(), space, StateAxes(space), points[k]);
    if (encoded.ok() && !given.action().empty()) {
      encoded = Encode("action", given.action(), space, ActionAxes(space), points[k]);
    }
    if (!encoded.ok()) return Within(Indexed("points", k), encoded);
  }
  for (size_t k = 0; k < points.size(); ++k) reply.add_values();
  // Near points use the same blocks, which are then in the cache.
  ZOrder keys(space.size());
  for (const Point& point : points) keys.Include(point);
  std::vector<std::pair<uint64_t, int>> order(points.size());
  for (int k = 0; k < request.points_size(); ++k) order[k] = {keys.Key(points[k]), k};
  std::ranges::sort(order, {}, [](const auto& keyed) { return keyed.first; });
  constexpr size_t kBetweenChecks = 2048;
  for (size_t done = 0; done < order.size(); done += kBetweenChecks) {
    if (done > 0) QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    const auto part = std::span(order).subspan(done, std::min(kBetweenChecks, order.size() - done));
    ParallelFor(static_cast<int>(part.size()), 64, [&](int first, int end) {
      for (const auto& [key, k] : part.subspan(first, end - first)) {
        FillValue(view, points[k], !request.points(k).action().empty(), *reply.mutable_values(k));
      }
    });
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
