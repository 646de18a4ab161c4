#include "server/store/queries/advice.h"

#include <random>

#include "server/bounds/slope_survey.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"
#include "server/store/queries/policy.h"
#include "server/store/spec/spec.h"

namespace qbound {
namespace {

constexpr double kDefaultMargin = 0.25;
constexpr Interval kMargins{0, 10};
constexpr size_t kSurveyed = 20'000;
constexpr int kChoicesAPoint = 4;
constexpr int kSuggestedAtOnce = 10'000;

// Without bounds, no place is wider than another: spread the points evenly.
absl::StatusOr<std::vector<Point>> SpreadEvenly(Study& study, const Space& space, int count,
                                                const std::optional<Box>& starts,
                                                const Lending& lending) {
  for (int i = 0; i < space.states; ++i) {
    if (std::isfinite(space.axes[i].range.width())) continue;
    return absl::FailedPreconditionError(
        Indexed("spec.state", i) +
        ": Suggest needs a range on every axis; add one, or explore "
        "with POLICY_EXPLORE");
  }
  if (!starts) return study.holes().Anywhere(count, {.lending = lending});
  return study.holes().Among(count, {.lending = lending}, [&](uint64_t seed) {
    std::vector<Point> points(kChoicesAPoint * count);
    for (Point& point : points) point = PointAt(space, *starts, EvenShares(seed++));
    return points;
  });
}

// An even draw from the whole log, by reservoir sampling.
absl::StatusOr<std::vector<Transition>> DrawFromLog(Store& store,
                                                    const std::shared_ptr<const Syllabus>& syllabus,
                                                    const Cancelled& cancelled) {
  std::vector<Transition> drawn;
  std::mt19937_64 random;
  uint64_t seen = 0;
  const uint64_t end = store.log()->size();
  for (LogCursor cursor(store.log(), syllabus, 0); cursor.position() < end;) {
    QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    const auto steps = cursor.Next(end);
    QB_RETURN_IF_ERROR(store.Noticing(steps.status()));
    for (const Transition& step : *steps) {
      if (++seen <= kSurveyed) {
        drawn.push_back(step);
      } else if (const uint64_t slot = random() % seen; slot < kSurveyed) {
        drawn[slot] = step;
      }
    }
  }
  return drawn;
}

}  // namespace

absl::Status Suggest(Study& study, const v1::SuggestRequest& request, const Cancelled& cancelled,
                     v1::SuggestResponse& reply) {
  const std::shared_ptr<const View> view = study.view();
  const Space& space = view->space();
  if (request.count() == 0) return Invalid("count", "must be at least 1");
  QB_RETURN_IF_ERROR(CheckCount("count", request.count()));
  QB_ASSIGN_OR_RETURN(const std::optional<Box> starts, EncodeStarts(request.starts(), space));
  // Plant slopes and a fixed mesh share a batch out as a whole, and quickly. Others may take long.
  VertexDealer* dealer = view->syllabus->dealer.get();
  const int at_once =
      dealer != nullptr || (view->syllabus->spec.has_plant_slopes() && view->certificate)
          ? limits::kBatch
          : kSuggestedAtOnce;
  for (int left = static_cast<int>(request.count()); left > 0; left -= at_once) {
    QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    const int count = std::min(left, at_once);
    const Lending lending{.max_bytes = SuggestionAllowance(study.host(), *view->syllabus)};
    QB_ASSIGN_OR_RETURN(const std::vector<Point> points,
                        dealer != nullptr   ? dealer->Deal(count, *view->estimate)
                        : view->certificate ? view->bounds()->Suggest(count, starts, lending)
                                            : SpreadEvenly(study, space, count, starts, lending));
    for (const Point& point : points) {
      v1::Point& out = *reply.add_points();
      Decode(point, space, StateAxes(space), *out.mutable_state());
      Decode(point, space, ActionAxes(space), *out.mutable_action());
    }
  }
  return absl::OkStatus();
}

absl::Status ForecastTransitions(const View& view, const v1::ForecastRequest& request,
                                 v1::ForecastResponse& reply) {
  QB_RETURN_IF_ERROR(CheckNumber("width", request.width()));
  if (request.width() <= 0) return Invalid("width", "must be above 0");
  QB_ASSIGN_OR_RETURN(const auto starts, EncodeStarts(request.starts(), view.space()));
  QB_RETURN_IF_ERROR(RequireCertificate(view, "Forecast"));
  const Forecast forecast = ForecastWidth(*view.bounds(), starts, request.width());
  reply.set_width(forecast.width);
  if (forecast.more) reply.set_more_transitions(*forecast.more);
  if (forecast.thesis_bound) reply.set_thesis_bound(*forecast.thesis_bound);
  if (forecast.thesis_estimate) reply.set_thesis_estimate(*forecast.thesis_estimate);
  return absl::OkStatus();
}

absl::Status SuggestSlopes(Store& store, const v1::SuggestSlopesRequest& request,
                           const Cancelled& cancelled, v1::SuggestSlopesResponse& reply) {
  const double margin = request.has_margin() ? request.margin() : kDefaultMargin;
  if (!kMargins.Contains(margin)) return Invalid("margin", "must be from 0 to 10");
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  QB_ASSIGN_OR_RETURN(const std::vector<Transition> steps, DrawFromLog(store, syllabus, cancelled));
  const std::optional<Proposal> proposal = SurveySlopes(syllabus->declaration, steps, margin);
  if (!proposal) {
    return absl::FailedPreconditionError(
        "the log has too few transitions of one period to show a slope along every axis; gather "
        "more, with every state and action varied");
  }
  *reply.mutable_spec() = Redeclare(syllabus->spec, proposal->declaration);
  reply.mutable_caveats()->Add(proposal->caveats.begin(), proposal->caveats.end());
  return absl::OkStatus();
}

}  // namespace qbound
