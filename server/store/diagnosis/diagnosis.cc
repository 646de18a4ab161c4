#include "server/store/diagnosis/diagnosis.h"

#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "server/store/diagnosis/held_out.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

constexpr uint64_t kStretches = 12;
constexpr uint64_t kLongestStretch = 4096;
constexpr double kMostPeriodsAhead = 1000;
constexpr int kBinsAnAxis = 20;
constexpr double kCoverageCells = 100;

// Spread evenly over what the estimate learns from.
absl::StatusOr<std::vector<Stretch>> ReadStretches(Store& store,
                                                   const std::shared_ptr<const Syllabus>& syllabus,
                                                   const Cancelled& cancelled) {
  const uint64_t dropped = store.log()->dropped();
  const uint64_t size = store.log()->size();
  const uint64_t window = syllabus->spec.window();
  const uint64_t first = std::max(dropped, window > 0 && window < size ? size - window : 0);
  const uint64_t included = size - first;
  std::vector<Stretch> stretches(kStretches);
  for (uint64_t k = 0; k < kStretches; ++k) {
    const uint64_t begin = first + included * k / kStretches;
    const uint64_t end = std::min(first + included * (k + 1) / kStretches, begin + kLongestStretch);
    for (LogCursor cursor(store.log(), syllabus, begin); cursor.position() < end;) {
      QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
      const auto steps = cursor.Next(end);
      QB_RETURN_IF_ERROR(store.Noticing(steps.status()));
      stretches[k].insert(stretches[k].end(), steps->begin(), steps->end());
    }
  }
  return stretches;
}

// Equal parts of an axis's range, or its discrete values.
struct Bins {
  Bins(const Axis& axis, Interval seen, int wanted)
      : range{std::isinf(axis.range.lo) ? seen.lo : axis.range.lo,
              std::isinf(axis.range.hi) ? seen.hi : axis.range.hi},
        count(axis.discrete() ? std::min(wanted, static_cast<int>(axis.values.size())) : wanted) {}

  // -1 beyond the range.
  int Of(double x) const {
    if (!range.Contains(x)) return -1;
    const double share = range.width() > 0 ? (x - range.lo) / range.width() : 0;
    return std::min(count - 1, static_cast<int>(count * share));
  }

  Interval range;
  int count;
};

// Of a grid over some axes: the share of its cells in which a step starts, and their number.
std::pair<double, int> Occupancy(const Space& space, std::span<const Stretch> stretches,
                                 const Box& seen, std::span<const int> axes, int bins_an_axis) {
  std::vector<Bins> grid;
  int cells = 1;
  for (const int i : axes) cells *= grid.emplace_back(space.axes[i], seen[i], bins_an_axis).count;
  std::set<int> occupied;
  for (const Stretch& stretch : stretches) {
    for (const Transition& step : stretch) {
      int cell = 0;
      for (size_t k = 0; k < axes.size() && cell >= 0; ++k) {
        const int bin = grid[k].Of(step.from[axes[k]]);
        cell = bin < 0 ? -1 : cell * grid[k].count + bin;
      }
      if (cell >= 0) occupied.insert(cell);
    }
  }
  return {static_cast<double>(occupied.size()) / cells, cells};
}

void MeasureCoverage(const Space& space, std::span<const Stretch> stretches,
                     v1::DiagnoseResponse& reply) {
  Box seen;
  seen.fill(kNothing);
  for (const Stretch& stretch : stretches) {
    for (const Transition& step : stretch) {
      for (int i = 0; i < space.size(); ++i) seen[i] = Hull(seen[i], {step.from[i], step.from[i]});
    }
  }
  std::vector<int> states;
  for (int i = 0; i < space.size(); ++i) {
    v1::AxisCoverage& coverage = *reply.add_coverage();
    coverage.mutable_seen()->set_min(space.axes[i].Decode(seen[i].lo));
    coverage.mutable_seen()->set_max(space.axes[i].Decode(seen[i].hi));
    coverage.set_share(Occupancy(space, stretches, seen, {&i, 1}, kBinsAnAxis).first);
    if (i < space.states && space.axes[i].previous < 0) states.push_back(i);
  }
  const int bins = static_cast<int>(std::round(std::pow(kCoverageCells, 1.0 / states.size())));
  const auto [share, cells] =
      Occupancy(space, stretches, seen, states, std::min(bins, kBinsAnAxis));
  reply.set_covered(share);
  reply.set_cells(cells);
}

void AddWarnings(const Space& space, v1::DiagnoseResponse& reply) {
  for (const v1::AxisFit& fit : reply.fits()) {
    if (fit.error() == 0 || fit.error() < fit.no_change_error()) continue;
    reply.add_warnings(absl::StrFormat(
        "The model predicts %s no better than \"no change\". Try a longer period, more states, or "
        "past values.",
        AxisLabel(space, static_cast<int>(fit.axis()))));
  }
  for (int a = 0; a < space.actions(); ++a) {
    const v1::Range& seen = reply.coverage(space.states + a).seen();
    if (seen.min() == seen.max()) {
      reply.add_warnings(absl::StrFormat(
          "The data do not show what %s does: it is always %g. Log a run in which it varies.",
          AxisLabel(space, space.states + a), seen.min()));
    } else if (a < reply.effects_size() && !reply.effects(a).shown()) {
      reply.add_warnings(absl::StrFormat(
          "The data do not show what %s does. Log a run in which it varies independently of the "
          "state, or try a longer period or a delay.",
          AxisLabel(space, space.states + a)));
    }
  }
}

}  // namespace

absl::Status Predict(const View& view, const v1::PredictRequest& request,
                     const Cancelled& cancelled, v1::PredictResponse& reply) {
  const Space& space = view.space();
  QB_RETURN_IF_ERROR(CheckCount("points", request.points_size()));
  const double periods =
      request.has_duration() ? request.duration() / view.syllabus->spec.period() : 1;
  if (!(periods > 0 && periods <= kMostPeriodsAhead)) {
    return Invalid("duration",
                   "needs a period in the spec, and must be positive seconds, up to 1,000 periods");
  }
  for (int k = 0; k < request.points_size(); ++k) {
    if (k % 64 == 63) QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    const v1::Point& given = request.points(k);
    Point point{};
    absl::Status encoded = Encode("state", given.state(), space, StateAxes(space), point);
    encoded.Update(Encode("action", given.action(), space, ActionAxes(space), point));
    if (!encoded.ok()) return Within(Indexed("points", k), encoded);
    std::optional<Prediction> prediction = view.estimate->Predict(point, periods);
    if (!prediction) {
      return absl::FailedPreconditionError(
          "store: has no model; that takes a continuous axis, settled transitions, and no fixed "
          "mesh");
    }
    for (int i = 0; i < space.states; ++i) {
      if (space.axes[i].discrete())
        prediction->next[i] = space.axes[i].range.Clamp(prediction->next[i]);
    }
    Decode(prediction->next, space, StateAxes(space),
           *reply.add_predictions()->mutable_next_state());
  }
  return absl::OkStatus();
}

absl::Status Diagnose(Store& store, const Cancelled& cancelled, v1::DiagnoseResponse& reply) {
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  const Space& space = syllabus->space();
  QB_ASSIGN_OR_RETURN(const auto stretches, ReadStretches(store, syllabus, cancelled));
  for (const Stretch& stretch : stretches) reply.set_examined(reply.examined() + stretch.size());
  if (reply.examined() == 0) {
    return absl::FailedPreconditionError("store: has no transitions to learn from; submit some");
  }
  MeasureCoverage(space, stretches, reply);
  if (!std::ranges::all_of(space.axes, &Axis::discrete)) {
    QB_RETURN_IF_ERROR(TryOnHeldOut(*syllabus, stretches, cancelled, reply));
    if (reply.held_out() == 0) reply.add_warnings("Too few transitions to test a model. Log more.");
  }
  AddWarnings(space, reply);
  return absl::OkStatus();
}

}  // namespace qbound
