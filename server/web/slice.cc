#include "server/web/slice.h"

#include <ctime>

#include "server/store/queries/policy.h"

namespace qbound {
namespace {

using nlohmann::json;

constexpr double kSliceSeconds = 0.4;  // of CPU
constexpr int kTrialCells = 4;
constexpr int kCellStep = 8;  // so that a live picture seldom changes its grain
constexpr size_t kMostBlocks = 2048;
constexpr int kBandPoints = 65;

double ThreadSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

const Axis& QueryAxis(const Space& space, int i) {
  return i < space.size() ? space.axes[i] : space.parameters[i - space.size()];
}

bool IsAction(const Space& space, int i) { return i >= space.states && i < space.size(); }

// `point` with each coordinate on the nearest that its axis takes. A state may lie beyond the box.
Point Snapped(const Space& space, Point point) {
  for (int i = 0; i < QueryAxes(space); ++i) {
    const Axis& axis = QueryAxis(space, i);
    if (axis.discrete()) point[i] = std::round(point[i]);
    if (axis.discrete() || i >= space.states) point[i] = axis.range.Clamp(point[i]);
  }
  return point;
}

void AddNumbers(const Space& space, const Point& point, Axes axes,
                google::protobuf::RepeatedField<double>& numbers) {
  for (int i = axes.first; i < axes.end; ++i) numbers.Add(QueryAxis(space, i).Decode(point[i]));
}

absl::StatusOr<v1::Value> ValueAt(const View& view, const Point& point, bool with_action) {
  const Space& space = view.space();
  v1::EvaluateRequest request;
  v1::Point& asked = *request.add_points();
  AddNumbers(space, point, StateAxes(space), *asked.mutable_state());
  if (with_action) AddNumbers(space, point, ActionAxes(space), *asked.mutable_action());
  AddNumbers(space, point, {space.size(), QueryAxes(space)}, *request.mutable_parameters());
  v1::EvaluateResponse reply;
  const Cancelled never = [] { return false; };
  QB_RETURN_IF_ERROR(Evaluate(view, request, never, reply));
  return reply.values(0);
}

// Without an action while the store has learned nothing.
absl::StatusOr<v1::ActResponse> ChoiceAt(const View& view, const Point& point) {
  const Space& space = view.space();
  v1::ActRequest request;
  AddNumbers(space, point, StateAxes(space), *request.mutable_state());
  AddNumbers(space, point, {space.size(), QueryAxes(space)}, *request.mutable_parameters());
  v1::ActResponse reply;
  absl::Status acted = Act(view, request, 0, reply);
  if (acted.ok() || absl::IsFailedPrecondition(acted)) return reply;
  return acted;
}

void AppendValue(const v1::Value& value, json& columns) {
  if (value.has_lower()) columns["lower"].push_back(value.lower());
  if (value.has_upper()) columns["upper"].push_back(value.upper());
  if (value.has_estimate()) columns["estimate"].push_back(value.estimate());
}

void WithholdUnlessCertified(const Served& served, json& figures) {
  if (served.guarantee == v1::GUARANTEE_CERTIFIED) return;
  for (const char* name : {"lower", "upper", "regretBound"}) figures.erase(name);
}

// How many of `wanted` points an axis has room for.
int PointsOn(const Axis& axis, int wanted) {
  return axis.discrete() ? std::min<int>(wanted, std::ssize(axis.values)) : wanted;
}

absl::StatusOr<json> Grids(const View& view, const Plane& plane, int cells,
                           const Cancelled& cancelled) {
  const Space& space = view.space();
  const auto [x, y] = plane.axes;
  const int columns = PointsOn(QueryAxis(space, x), cells);
  const int rows = PointsOn(QueryAxis(space, y), cells);
  json grids{{"columns", columns}, {"rows", rows}};
  for (int cell = 0; cell < columns * rows; ++cell) {
    QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
    const auto [row, column] = std::div(cell, columns);
    Point point = plane.at;
    point[x] = std::lerp(plane.window[0].lo, plane.window[0].hi, (column + 0.5) / columns);
    point[y] = std::lerp(plane.window[1].lo, plane.window[1].hi, (row + 0.5) / rows);
    point = Snapped(space, point);
    QB_ASSIGN_OR_RETURN(const v1::Value value,
                        ValueAt(view, point, IsAction(space, x) || IsAction(space, y)));
    AppendValue(value, grids);
    QB_ASSIGN_OR_RETURN(const v1::ActResponse choice, ChoiceAt(view, point));
    for (int a = 0; a < choice.action_size(); ++a) grids["policy"][a].push_back(choice.action(a));
    if (!choice.action().empty()) grids["coverage"].push_back(choice.coverage());
  }
  return grids;
}

// Each as its ends on the first axis, then on the second.
json BlocksIn(const View& view, const Plane& plane) {
  json blocks = json::array();
  const auto [x, y] = plane.axes;
  if (view.bounds() == nullptr || std::max(x, y) >= view.space().size()) return blocks;
  Box within = BoxAt(Snapped(view.space(), plane.at));
  within[x] = plane.window[0];
  within[y] = plane.window[1];
  for (const Box& block : view.bounds()->Blocks(within, kMostBlocks)) {
    blocks.push_back({block[x].lo, block[x].hi, block[y].lo, block[y].hi});
  }
  return blocks;
}

std::vector<double> KnotsOn(const View& view, int i) {
  const Space& space = view.space();
  const QbPolicy& policy = view.estimate->frozen();
  if (view.estimate->empty() || policy.values == nullptr || IsAction(space, i)) return {};
  // In a frozen policy the parameters follow the states.
  const int axis = i < space.states ? i : i - space.actions();
  const QbRuler& ruler = policy.mesh.rulers[axis];
  std::vector<double> knots(ruler.cells + 1);
  for (int k = 0; k <= ruler.cells; ++k) {
    knots[k] = QbFromUnit(&policy.model.axes[axis], policy.mesh.knots[ruler.first_knot + k]);
  }
  return knots;
}

}  // namespace

absl::StatusOr<json> Slice(const Served& served, const Plane& plane, const Cancelled& cancelled) {
  const View& view = *served.view;
  const double began = ThreadSeconds();
  QB_RETURN_IF_ERROR(Grids(view, plane, kTrialCells, cancelled).status());
  const double affordable = kTrialCells * std::sqrt(kSliceSeconds / (ThreadSeconds() - began));
  const double cells = kCellStep * std::max(1.0, std::floor(affordable / kCellStep));
  QB_ASSIGN_OR_RETURN(json slice,
                      Grids(view, plane, std::min<double>(plane.cells, cells), cancelled));
  slice["blocks"] = BlocksIn(view, plane);
  slice["knots"] = json::array({KnotsOn(view, plane.axes[0]), KnotsOn(view, plane.axes[1])});
  WithholdUnlessCertified(served, slice);
  return slice;
}

absl::StatusOr<json> Band(const Served& served, const Point& at, const Cancelled& cancelled) {
  const View& view = *served.view;
  const Space& space = view.space();
  Point chosen = Snapped(space, at);
  QB_ASSIGN_OR_RETURN(const v1::ActResponse choice, ChoiceAt(view, chosen));
  json band{{"axes", json::array()}};
  if (choice.has_regret_bound()) band["regretBound"] = choice.regret_bound();
  for (int a = 0; a < choice.action_size(); ++a) {
    chosen[space.states + a] = space.axes[space.states + a].Encode(choice.action(a));
  }
  for (int i = space.states; i < space.states + choice.action_size(); ++i) {
    const Interval range = space.axes[i].range;
    const int count = PointsOn(space.axes[i], kBandPoints);
    json& along = band["axes"].emplace_back(json{{"chosen", chosen[i]}});
    for (int k = 0; k < count; ++k) {
      QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
      Point point = chosen;
      point[i] = std::lerp(range.lo, range.hi, k / std::max(1.0, count - 1.0));
      point = Snapped(space, point);
      along["at"].push_back(point[i]);
      QB_ASSIGN_OR_RETURN(const v1::Value value, ValueAt(view, point, true));
      AppendValue(value, along);
    }
    WithholdUnlessCertified(served, along);
  }
  WithholdUnlessCertified(served, band);
  return band;
}

}  // namespace qbound
