// Short spellings for the parts of a spec.
#pragma once

#include <initializer_list>
#include <string>

#include "qbound/v1/spec.pb.h"

namespace qbound::plants {

v1::Range Between(double min, double max);
inline v1::Range Within(double limit) { return Between(-limit, limit); }
inline v1::Range Exactly(double value) { return Between(value, value); }

// At least one.
int StepsIn(double seconds, double period);

v1::Axis Continuous(const std::string& name, const v1::Range& range);
v1::Axis Discrete(const std::string& name, std::initializer_list<double> values);
// The axis with that edge at both of its ends.
v1::Axis WithEdges(v1::Axis axis, const v1::Edge& edge);

v1::Spec MakeSpec(std::initializer_list<v1::Axis> state, const v1::Axis& action, double discount);
v1::Spec WithValueSlopes(v1::Spec spec, std::initializer_list<double> slopes,
                         const v1::Range& value);

v1::Gradient Derivatives(std::initializer_list<v1::Range> by);
v1::Spec WithPlantSlopes(v1::Spec spec, std::initializer_list<v1::Gradient> next_state,
                         const v1::Gradient& reward, const v1::Range& reward_range);

}  // namespace qbound::plants
