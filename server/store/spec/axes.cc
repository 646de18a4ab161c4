#include "server/store/spec/axes.h"

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"

namespace qbound {
namespace {

// Gymnasium writes "no bound" as infinity or as the largest float.
constexpr double kNoBound = 1e30;
// As kNarrowest, but against a range's distance from zero.
constexpr double kNarrowestShare = 0x1p-40;

absl::StatusOr<Edge> ParseEdge(const v1::Edge& edge) {
  if (edge.kind() == v1::Edge::KIND_ENDS) {
    QB_ASSIGN_OR_RETURN(const Interval reward, ParseRange("final_reward", edge.final_reward()));
    return Edge{Edge::Kind::kEnds, reward};
  }
  if (edge.has_final_reward()) return Invalid("final_reward", "goes with KIND_ENDS only");
  if (edge.kind() == v1::Edge::KIND_CLIPS) return Edge{Edge::Kind::kClips, {}};
  if (edge.kind() == v1::Edge::KIND_UNSPECIFIED) return Edge{};
  return Invalid("kind", "must be KIND_CLIPS, KIND_ENDS or left out");
}

absl::Status ParseValues(const v1::Axis& given, Axis& axis) {
  if (given.has_min() || given.has_max() || given.periodic()) {
    return Invalid("values", "make the axis discrete; leave out min, max and periodic");
  }
  if (given.values_size() > limits::kDiscreteValues) {
    return Invalid("values", absl::StrFormat("has %d, over the limit of %d; use a range",
                                             given.values_size(), limits::kDiscreteValues));
  }
  for (int k = 0; k < given.values_size(); ++k) {
    QB_RETURN_IF_ERROR(CheckNumber(Indexed("values", k), given.values(k)));
  }
  axis.kind = Axis::Kind::kDiscrete;
  axis.values.assign(given.values().begin(), given.values().end());
  std::ranges::sort(axis.values);
  if (const auto twice = std::ranges::adjacent_find(axis.values); twice != axis.values.end()) {
    return Invalid("values", absl::StrFormat("has %g twice; list each once", *twice));
  }
  axis.range = {0, static_cast<double>(axis.values.size() - 1)};
  return absl::OkStatus();
}

// `needs_range` says why the axis must have both ends, or is null.
absl::Status ParseEnds(const v1::Axis& given, const char* needs_range, Axis& axis) {
  if (given.periodic()) {
    axis.kind = Axis::Kind::kPeriodic;
    needs_range = "a periodic axis";
  }
  if (std::isnan(given.min())) return CheckNumber("min", given.min());
  if (std::isnan(given.max())) return CheckNumber("max", given.max());
  if (given.has_min() && given.min() > -kNoBound) axis.range.lo = given.min();
  if (given.has_max() && given.max() < kNoBound) axis.range.hi = given.max();
  if (!(axis.range.lo < axis.range.hi) || axis.range.lo >= kNoBound || axis.range.hi <= -kNoBound) {
    return Invalid("min", "the range is empty: min must be below max, and both within 1e30");
  }
  if (std::isfinite(axis.range.width())) {
    if (axis.range.width() >= std::max(kNarrowest, kNarrowestShare * axis.range.magnitude())) {
      return absl::OkStatus();
    }
    return Invalid("max", "the range is too narrow to compute with; shift or rescale the axis");
  }
  if (needs_range == nullptr) return absl::OkStatus();
  return Invalid(std::isinf(axis.range.lo) ? "min" : "max",
                 absl::StrFormat("%s needs both min and max, within 1e30", needs_range));
}

absl::StatusOr<Interval> ParseEnvelope(const v1::Range& given, const Axis& axis) {
  const Interval envelope = IntervalOf(given);
  if (!(envelope.lo <= envelope.hi)) return Invalid("envelope", "is empty: min must be below max");
  if (axis.periodic() && envelope != kEverything &&
      (given.has_min() != given.has_max() || !axis.range.Contains(envelope.lo) ||
       !axis.range.Contains(envelope.hi))) {
    return Invalid("envelope", "on a periodic axis needs both ends, within the axis's range");
  }
  return envelope;
}

absl::StatusOr<Axis> ParseAxis(const v1::Axis& given, bool is_state, bool has_slopes) {
  Axis axis{.name = given.name()};
  if (given.name().size() > limits::kNameBytes) return Invalid("name", "is over 128 bytes");
  const char* needs_range = !is_state    ? "an action axis"
                            : has_slopes ? "an axis of a store with slopes"
                                         : nullptr;
  QB_RETURN_IF_ERROR(given.values().empty() ? ParseEnds(given, needs_range, axis)
                                            : ParseValues(given, axis));
  QB_ASSIGN_OR_RETURN(axis.sensor_noise, ParseSize("sensor_noise", given.sensor_noise()));
  QB_ASSIGN_OR_RETURN(axis.disturbance, ParseSize("disturbance", given.disturbance()));
  if (axis.noisy() && (!is_state || axis.discrete())) {
    return Invalid(axis.sensor_noise > 0 ? "sensor_noise" : "disturbance",
                   "only a state axis that is not discrete can have noise; leave it out");
  }
  for (const bool upper : {false, true}) {
    const char* field = upper ? "above" : "below";
    const absl::StatusOr<Edge> edge = ParseEdge(upper ? given.above() : given.below());
    if (!edge.ok()) return Within(field, edge.status());
    if (edge->kind != Edge::Kind::kOpen && (!is_state || axis.kind != Axis::Kind::kContinuous ||
                                            std::isinf(upper ? axis.range.hi : axis.range.lo))) {
      return Invalid(field, "only an end of a state axis's range is an edge; leave it out");
    }
    (upper ? axis.above : axis.below) = *edge;
  }
  if (given.unit().size() > limits::kNameBytes) return Invalid("unit", "is over 128 bytes");
  if (given.has_envelope() && !is_state) return Invalid("envelope", "goes on a state axis only");
  QB_ASSIGN_OR_RETURN(axis.envelope, ParseEnvelope(given.envelope(), axis));
  return axis;
}

absl::Status ParseParameters(const v1::Spec& spec, Space& space) {
  if (space.states + spec.parameters_size() > kMaxStateAxes) {
    return Invalid("parameters", "count as state axes, and together they may be 8 at most");
  }
  for (int k = 0; k < spec.parameters_size(); ++k) {
    const v1::Axis& given = spec.parameters(k);
    if (!given.values().empty() || given.periodic() || !given.has_min() || !given.has_max()) {
      return Invalid(Indexed("parameters", k), "needs a plain range: min and max");
    }
    auto axis = ParseAxis(given, false, false);
    if (!axis.ok()) return Within(Indexed("parameters", k), axis.status());
    space.parameters.push_back(*std::move(axis));
  }
  return absl::OkStatus();
}

absl::Status LinkPastAxes(const v1::Spec& spec, Space& space) {
  for (int i = 0; i < space.states; ++i) {
    const std::string& name = spec.state(i).previous();
    if (name.empty()) continue;
    for (const std::string& used : {name, space.axes[i].name}) {
      if (std::ranges::count(space.axes, used, &Axis::name) == 1) continue;
      return Invalid(spec.delay() > 0 ? "delay" : "past",
                     "needs the name '" + used + "' for one axis alone; rename the other");
    }
    space.axes[i].previous = std::ranges::find(space.axes, name, &Axis::name) - space.axes.begin();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Space> ParseSpace(const v1::Spec& spec) {
  Space space{.states = spec.state_size()};
  for (const bool is_state : {true, false}) {
    const char* field = is_state ? "state" : "action";
    const auto& axes = is_state ? spec.state() : spec.action();
    const int most = is_state ? kMaxStateAxes : kMaxActionAxes;
    if (axes.empty() || axes.size() > most) {
      return Invalid(field, absl::StrFormat("has %d axes; give 1 to %d", axes.size(), most));
    }
    double combinations = 1;
    for (int k = 0; k < axes.size(); ++k) {
      auto axis = ParseAxis(axes[k], is_state, spec.has_value_slopes() || spec.has_plant_slopes());
      if (!axis.ok()) return Within(Indexed(field, k), axis.status());
      combinations *= std::max(1, axes[k].values_size());
      space.axes.push_back(*std::move(axis));
    }
    if (!is_state && combinations > limits::kDiscreteActions) {
      return Invalid(field, absl::StrFormat("has %g discrete combinations, over the limit of %g",
                                            combinations, limits::kDiscreteActions));
    }
  }
  QB_RETURN_IF_ERROR(ParseParameters(spec, space));
  QB_RETURN_IF_ERROR(LinkPastAxes(spec, space));
  return space;
}

absl::Status CheckEnvelopes(const Space& space) {
  for (int i = 0; i < space.states; ++i) {
    const Axis& axis = space.axes[i];
    const Interval range =
        axis.discrete() ? Interval{axis.values.front(), axis.values.back()} : axis.range;
    if (axis.envelope.lo <= range.hi && range.lo <= axis.envelope.hi) continue;
    return Invalid(Indexed("spec.state", i) + ".envelope",
                   absl::StrFormat("lies wholly outside the axis's range, %g to %g; give both in "
                                   "the same unit",
                                   range.lo, range.hi));
  }
  return absl::OkStatus();
}

absl::Status CheckOnePerAxis(std::string_view field, int count, const Space& space) {
  if (count == space.size()) return absl::OkStatus();
  return Invalid(field, absl::StrFormat("has %d entries; give %d, for the state axes and then the "
                                        "action axes",
                                        count, space.size()));
}

absl::StatusOr<Interval> ParseRange(std::string_view field, const v1::Range& range) {
  if (!range.has_min() || !range.has_max()) return Invalid(field, "needs both min and max");
  QB_RETURN_IF_ERROR(Within(field, CheckNumber("min", range.min())));
  QB_RETURN_IF_ERROR(Within(field, CheckNumber("max", range.max())));
  if (range.min() > range.max()) return Invalid(field, "is empty: min must not exceed max");
  return Interval{range.min(), range.max()};
}

absl::StatusOr<double> ParseSize(std::string_view field, double size) {
  QB_RETURN_IF_ERROR(CheckNumber(field, size));
  if (size < 0) return Invalid(field, "must not be negative");
  return size;
}

}  // namespace qbound
