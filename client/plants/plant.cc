#include "client/plants/plant.h"

#include <algorithm>

#include "client/plants/catalogue.h"

namespace qbound::plants {
namespace {

double Uniform(double min, double max, Random& random) {
  return std::uniform_real_distribution<double>(min, max)(random);
}

double Uniform(const v1::Axis& axis, Random& random) {
  if (axis.values().empty()) return Uniform(axis.min(), axis.max(), random);
  return axis.values(std::uniform_int_distribution<int>(0, axis.values_size() - 1)(random));
}

}  // namespace

Vector Plant::Start(Random& random) const {
  Vector state;
  state.reserve(starts.size());
  for (const v1::Range& range : starts) state.push_back(Uniform(range.min(), range.max(), random));
  return state;
}

v1::Point Plant::RandomPoint(Random& random) const {
  v1::Point point;
  for (const v1::Axis& axis : spec.state()) point.add_state(Uniform(axis, random));
  for (const v1::Axis& axis : spec.action()) point.add_action(Uniform(axis, random));
  return point;
}

v1::Transition Plant::Simulate(Numbers state, Numbers action) const {
  const Step outcome = step(state, action);
  v1::Transition transition;
  transition.mutable_state()->Add(state.begin(), state.end());
  transition.mutable_action()->Add(action.begin(), action.end());
  transition.set_reward(outcome.reward);
  transition.mutable_next_state()->Add(outcome.next_state.begin(), outcome.next_state.end());
  transition.set_terminated(outcome.terminated);
  return transition;
}

v1::Transition Plant::Simulate(const v1::Point& point) const {
  return Simulate(Numbers(point.state().data(), point.state_size()),
                  Numbers(point.action().data(), point.action_size()));
}

const std::vector<Plant>& All() {
  static const std::vector<Plant> plants = {Line(),         Slider(),      Cart(),      Pendulum(),
                                            CartPendulum(), PuddleWorld(), CarOnHill(), Heater(20)};
  return plants;
}

const Plant* Find(std::string_view name) {
  const auto found = std::ranges::find(All(), name, &Plant::name);
  return found == All().end() ? nullptr : &*found;
}

}  // namespace qbound::plants
