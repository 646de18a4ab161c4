#include "server/store/versions/comparison.h"

#include "server/space/dimension.h"
#include "server/store/inputs.h"
#include "server/store/queries/answers.h"
#include "server/store/queries/policy.h"

namespace qbound {
namespace {

constexpr uint64_t kComparedStates = 2000;
constexpr double kNoticeableShare = 0.01;  // of an action's range

absl::StatusOr<std::vector<Numbers>> RecentStates(Store& store, const View& latest) {
  std::vector<Numbers> states;
  const uint64_t end = store.log()->size();
  LogCursor cursor(store.log(), latest.syllabus, end - std::min(end, kComparedStates));
  while (cursor.position() < end) {
    const auto steps = cursor.Next(end);
    QB_RETURN_IF_ERROR(store.Noticing(steps.status()));
    for (const Transition& step : *steps) {
      Decode(step.from, latest.space(), StateAxes(latest.space()), states.emplace_back());
    }
  }
  if (!states.empty()) return states;
  return absl::FailedPreconditionError(
      "store: the end of its log has no transitions to compare at; submit some");
}

Numbers ParametersFor(const View& view, const Numbers& given) {
  if (!given.empty() && !view.space().parameters.empty()) return given;
  Numbers middles;
  for (const Axis& parameter : view.space().parameters) middles.Add(parameter.range.middle());
  return middles;
}

// Adds the state, with the view's action there, to what `judge` asks.
absl::Status AddChoice(const View& view, const Numbers& state, const Numbers& parameters,
                       v1::EvaluateRequest& judge) {
  v1::ActRequest request;
  *request.mutable_state() = state;
  *request.mutable_parameters() = ParametersFor(view, parameters);
  v1::ActResponse reply;
  QB_RETURN_IF_ERROR(Act(view, request, 0, reply));
  v1::Point& point = *judge.add_points();
  *point.mutable_state() = state;
  *point.mutable_action() = reply.action();
  return absl::OkStatus();
}

// The points come in pairs: the base's, then the candidate's.
void CompareActions(const Space& space, const v1::EvaluateRequest& pairs,
                    v1::CompareVersionsResponse& reply) {
  reply.mutable_mean_difference()->Resize(space.actions(), 0);
  reply.mutable_max_difference()->Resize(space.actions(), 0);
  for (int k = 0; k < pairs.points_size(); k += 2) {
    bool differs = false;
    for (int a = 0; a < space.actions(); ++a) {
      const Axis& axis = space.axes[space.states + a];
      const QbDimension dimension = DimensionOf(axis);
      const double difference = std::abs(
          QbDifference(&dimension, pairs.points(k + 1).action(a), pairs.points(k).action(a)));
      differs |= difference > (axis.discrete() ? 0 : kNoticeableShare * axis.range.width());
      reply.set_mean_difference(a, reply.mean_difference(a) + difference / reply.states());
      reply.set_max_difference(a, std::max(reply.max_difference(a), difference));
    }
    if (differs) reply.set_differing(reply.differing() + 1);
  }
}

void CompareValues(const v1::EvaluateRequest& pairs, const v1::EvaluateResponse& judged,
                   v1::CompareVersionsResponse& reply) {
  for (int k = 0; k < judged.values_size(); k += 2) {
    const v1::Value& base = judged.values(k);
    const v1::Value& candidate = judged.values(k + 1);
    const double gain = candidate.estimate() - base.estimate();
    reply.set_mean_gain(reply.mean_gain() + gain / reply.states());
    if (k == 0 || gain < reply.least_gain()) {
      reply.set_least_gain(gain);
      *reply.mutable_least_gain_state() = pairs.points(k).state();
    }
    if (judged.guarantee() != v1::GUARANTEE_CERTIFIED) continue;
    reply.set_certainly_better(reply.certainly_better() + (candidate.lower() > base.upper()));
    reply.set_certainly_worse(reply.certainly_worse() + (candidate.upper() < base.lower()));
  }
}

}  // namespace

absl::Status CompareVersions(Store& store, const v1::CompareVersionsRequest& request,
                             const Cancelled& cancelled, v1::CompareVersionsResponse& reply) {
  QB_ASSIGN_OR_RETURN(const Served base, Serve(store, request.base()));
  QB_ASSIGN_OR_RETURN(const Served candidate,
                      Serve(store, request.candidate().empty() ? kLatest : request.candidate()));
  const std::shared_ptr<const View> latest = store.view();
  if (latest->version.empty()) return NothingLearned();
  QB_ASSIGN_OR_RETURN(const std::vector<Numbers> states, RecentStates(store, *latest));

  v1::EvaluateRequest pairs;
  *pairs.mutable_parameters() = ParametersFor(*latest, request.parameters());
  for (const Numbers& state : states) {
    QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    QB_RETURN_IF_ERROR(AddChoice(*base.view, state, request.parameters(), pairs));
    QB_RETURN_IF_ERROR(AddChoice(*candidate.view, state, request.parameters(), pairs));
  }
  v1::EvaluateResponse judged;
  const absl::Status evaluated = Evaluate(*latest, pairs, cancelled, judged);
  if (absl::IsInvalidArgument(evaluated)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "a version does not fit the store's present spec, so the two cannot be compared (",
        evaluated.message(), "); verify each instead"));
  }
  QB_RETURN_IF_ERROR(evaluated);
  reply.set_base(base.view->version);
  reply.set_candidate(candidate.view->version);
  reply.set_states(states.size());
  CompareActions(latest->space(), pairs, reply);
  CompareValues(pairs, judged, reply);
  return absl::OkStatus();
}

}  // namespace qbound
