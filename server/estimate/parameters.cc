#include "server/estimate/parameters.h"

#include <algorithm>
#include <cmath>

namespace qbound {

Space Lift(const Space& space) {
  const int count = static_cast<int>(space.parameters.size());
  Space lifted = space;
  for (Axis& axis : lifted.axes) axis.previous += axis.previous >= space.states ? count : 0;
  lifted.axes.insert(lifted.axes.begin() + space.states, space.parameters.begin(),
                     space.parameters.end());
  lifted.states += count;
  return lifted;
}

Point Lift(const Space& space, Point query) {
  double* parameters = query.data() + space.size();
  std::rotate(query.data() + space.states, parameters, parameters + space.parameters.size());
  return query;
}

Point Lower(const Space& space, Point lifted) {
  double* action = lifted.data() + space.states + space.parameters.size();
  std::rotate(lifted.data() + space.states, action, action + space.actions());
  return lifted;
}

Transition Lift(const Space& space, Transition transition, uint64_t number) {
  // Multiples of the square roots of primes, modulo 1 (Richtmyer's sequence).
  constexpr std::array<double, kMaxStateAxes> kPrimes{2, 3, 5, 7, 11, 13, 17, 19};
  for (size_t k = 0; k < space.parameters.size(); ++k) {
    const Axis& axis = space.parameters[k];
    const double share = std::fmod(0.5 + number * std::sqrt(kPrimes[k]), 1);
    transition.from[space.size() + k] = transition.to[space.states + k] =
        axis.discrete() ? std::floor(share * axis.values.size())
                        : std::lerp(axis.range.lo, axis.range.hi, share);
  }
  transition.from = Lift(space, transition.from);
  return transition;
}

void DeclareReward(const Space& lifted, std::span<const QbInstruction> reward, Draft& draft) {
  if (reward.empty()) return;
  draft.program.assign(reward.begin(), reward.end());
  draft.program.push_back({.code = kQbPushNumber, .number = draft.settings.reward_scale});
  draft.program.push_back({.code = kQbDivide});
  for (int i = 0; i < lifted.size(); ++i) {
    const std::vector<double>& values = lifted.axes[i].values;
    draft.axes[i].first_label = std::ssize(draft.labels);
    draft.labels.insert(draft.labels.end(), values.begin(), values.end());
  }
}

}  // namespace qbound
