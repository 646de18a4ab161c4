#include "tests/e2e/designed_plant.h"

namespace qbound::testing {

DesignedPlant::DesignedPlant(int seed, int states, int actions) {
  Random random(seed);
  double depth = 0;
  for (int i = 0; i < states + actions; ++i) {
    v1::Axis& axis = i < states ? *spec_.add_state() : *spec_.add_action();
    const auto kind = random() % 4;
    const double width = std::pow(10, Uniform(random, -3, 3));
    const double start = Uniform(random, -2, 2) * width;
    if (kind == 0) {
      for (const double share : {0.5, 0.0, 0.9}) axis.add_values(start + share * width);
      terms_.push_back({Uniform(random, 0.2, 1), axis.values(static_cast<int>(random() % 3))});
    } else {
      axis.set_min(start);
      axis.set_max(start + width);
      axis.set_periodic(kind == 1);
      terms_.push_back({Uniform(random, 0.2, 1), start + Uniform(random, 0, 1) * width});
    }
    spec_.mutable_value_slopes()->add_slopes(terms_[i].height / width);
    depth += terms_[i].height;
  }
  spec_.set_discount(Uniform(random, 0.3, 0.9));
  spec_.mutable_value_slopes()->mutable_value()->set_min(-depth);
  spec_.mutable_value_slopes()->mutable_value()->set_max(0);
}

double DesignedPlant::Wave(const v1::Axis& axis, double x, double phase) const {
  if (!axis.values().empty()) return x == phase ? 0 : -0.5;
  const double turns = (x - phase) / (axis.max() - axis.min());
  // Beyond the box, Q* is far steeper than was declared.
  const bool beyond = !axis.periodic() && (x < axis.min() || x > axis.max());
  return -std::abs(std::remainder(beyond ? 37 * turns : turns, 1));
}

double DesignedPlant::Value(const v1::Point& point) const {
  const int states = spec_.state_size();
  double value = 0;
  for (int i = 0; i < states + point.action_size(); ++i) {
    value += terms_[i].height * (i < states ? Wave(spec_.state(i), point.state(i), terms_[i].phase)
                                            : Wave(spec_.action(i - states),
                                                   point.action(i - states), terms_[i].phase));
  }
  return value;
}

Interval DesignedPlant::Truth(const v1::Point& point) const {
  return Interval{Value(point), Value(point)}.Widened(1e-13);
}

v1::Transition DesignedPlant::Simulate(const v1::Point& point) const {
  v1::Transition step;
  *step.mutable_state() = point.state();
  *step.mutable_action() = point.action();
  const double q = Value(point);
  v1::Point next;
  for (int i = 0; i < spec_.state_size(); ++i) {
    const v1::Axis& axis = spec_.state(i);
    const double swing = std::sin(9 * q + i);
    if (!axis.values().empty()) {
      next.add_state(axis.values(static_cast<int>(1.5 + 1.49 * swing)));
    } else {
      next.add_state(point.state(i) +
                     (axis.periodic() ? 3 : 0.1) * swing * (axis.max() - axis.min()));
    }
  }
  *step.mutable_next_state() = next.state();
  step.set_terminated(std::sin(20 * q) > 0.9);
  step.set_reward(q - (step.terminated() ? 0 : spec_.discount() * Value(next)));
  return step;
}

}  // namespace qbound::testing
