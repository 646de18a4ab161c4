#include "server/store/spec/spec.h"

namespace qbound {
namespace {

void SetRange(Interval interval, v1::Range& range) {
  range.set_min(interval.lo);
  range.set_max(interval.hi);
}

void SetGradient(const Box& slopes, int axes, v1::Gradient& gradient) {
  for (int i = 0; i < axes; ++i) SetRange(slopes[i], *gradient.add_by());
}

void SetEdge(const Edge& edge, v1::Edge& out) {
  out.Clear();
  out.set_kind(edge.kind == Edge::Kind::kEnds ? v1::Edge::KIND_ENDS : v1::Edge::KIND_CLIPS);
  if (edge.kind == Edge::Kind::kEnds) SetRange(edge.final_reward, *out.mutable_final_reward());
}

}  // namespace

v1::Spec Redeclare(v1::Spec spec, const Declaration& declaration) {
  const Space& space = declaration.space;
  for (int i = 0; i < space.states; ++i) {
    const Axis& axis = space.axes[i];
    if (axis.discrete()) continue;
    v1::Axis& out = *spec.mutable_state(i);
    out.set_min(axis.range.lo);
    out.set_max(axis.range.hi);
    out.set_sensor_noise(axis.sensor_noise);
    out.set_disturbance(axis.disturbance);
    if (axis.below.kind != Edge::Kind::kOpen) SetEdge(axis.below, *out.mutable_below());
    if (axis.above.kind != Edge::Kind::kOpen) SetEdge(axis.above, *out.mutable_above());
  }
  spec.set_reward_noise(declaration.reward_noise);
  v1::ValueSlopes before = spec.value_slopes();
  spec.clear_assumption();
  if (const auto* value = std::get_if<ValueSlopes>(&declaration.slopes)) {
    v1::ValueSlopes& out = *spec.mutable_value_slopes() = std::move(before);
    out.clear_slopes();
    out.mutable_slopes()->Add(value->slopes.begin(), value->slopes.begin() + space.size());
    SetRange(declaration.value, *out.mutable_value());
  } else if (const auto* plant = std::get_if<PlantSlopes>(&declaration.slopes)) {
    v1::PlantSlopes& out = *spec.mutable_plant_slopes();
    for (int j = 0; j < space.states; ++j) {
      SetGradient(plant->next[j], space.size(), *out.add_next_state());
    }
    SetGradient(plant->reward, space.size(), *out.mutable_reward());
    SetRange(plant->reward_range, *out.mutable_reward_range());
    if (std::isfinite(declaration.value.width())) SetRange(declaration.value, *out.mutable_value());
  }
  return spec;
}

}  // namespace qbound
