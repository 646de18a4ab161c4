#include "client/plants/rig.h"

#include <algorithm>
#include <numeric>

namespace qbound::plants {

Vector Rig::Reset(uint64_t seed, const Vector& start) {
  random_.seed(seed);
  state_ = start.empty() ? plant_.Start(random_) : start;
  under_way_.assign(flaws_.delay, RestingAction(plant_.spec));
  return Measure();
}

Step Rig::Apply(Numbers action) {
  for (double& number : under_way_.emplace_back(action.begin(), action.end())) {
    number *= flaws_.gain;
  }
  Step step = plant_.step(state_, under_way_.front());
  under_way_.pop_front();
  state_ = std::move(step.next_state);
  step.next_state = Measure();
  return step;
}

Vector Rig::Measure() {
  Vector measurement = plant_.sense != nullptr ? plant_.sense(state_) : state_;
  for (size_t i = 0; i < flaws_.noise.size(); ++i) {
    measurement[i] += flaws_.noise[i] * std::uniform_real_distribution<double>(-1, 1)(random_);
  }
  return measurement;
}

Vector RestingAction(const v1::Spec& spec) {
  Vector action;
  for (const v1::Axis& axis : spec.action()) {
    action.push_back(axis.values().empty()
                         ? std::clamp(0.0, axis.min(), axis.max())
                         : std::ranges::min(axis.values(), {}, [](double x) { return x * x; }));
  }
  return action;
}

Vector LinearAction(const v1::Spec& spec, Numbers gains, Numbers measurement) {
  const double action = std::inner_product(gains.begin(), gains.end(), measurement.begin(), 0.0);
  return {std::clamp(action, spec.action(0).min(), spec.action(0).max())};
}

}  // namespace qbound::plants
