#include "client/plants/spec_parts.h"

#include <algorithm>
#include <cmath>

namespace qbound::plants {

v1::Range Between(double min, double max) {
  v1::Range range;
  range.set_min(min);
  range.set_max(max);
  return range;
}

int StepsIn(double seconds, double period) {
  return static_cast<int>(std::clamp(std::round(seconds / period), 1.0, 1e8));
}

v1::Axis Continuous(const std::string& name, const v1::Range& range) {
  v1::Axis axis;
  axis.set_name(name);
  axis.set_min(range.min());
  axis.set_max(range.max());
  return axis;
}

v1::Axis Discrete(const std::string& name, std::initializer_list<double> values) {
  v1::Axis axis;
  axis.set_name(name);
  axis.mutable_values()->Add(values.begin(), values.end());
  return axis;
}

v1::Axis WithEdges(v1::Axis axis, const v1::Edge& edge) {
  *axis.mutable_below() = edge;
  *axis.mutable_above() = edge;
  return axis;
}

v1::Spec MakeSpec(std::initializer_list<v1::Axis> state, const v1::Axis& action, double discount) {
  v1::Spec spec;
  spec.mutable_state()->Add(state.begin(), state.end());
  *spec.add_action() = action;
  spec.set_discount(discount);
  return spec;
}

v1::Spec WithValueSlopes(v1::Spec spec, std::initializer_list<double> slopes,
                         const v1::Range& value) {
  v1::ValueSlopes& declared = *spec.mutable_value_slopes();
  declared.mutable_slopes()->Add(slopes.begin(), slopes.end());
  *declared.mutable_value() = value;
  return spec;
}

v1::Gradient Derivatives(std::initializer_list<v1::Range> by) {
  v1::Gradient gradient;
  gradient.mutable_by()->Add(by.begin(), by.end());
  return gradient;
}

v1::Spec WithPlantSlopes(v1::Spec spec, std::initializer_list<v1::Gradient> next_state,
                         const v1::Gradient& reward, const v1::Range& reward_range) {
  v1::PlantSlopes& declared = *spec.mutable_plant_slopes();
  declared.mutable_next_state()->Add(next_state.begin(), next_state.end());
  *declared.mutable_reward() = reward;
  *declared.mutable_reward_range() = reward_range;
  return spec;
}

}  // namespace qbound::plants
