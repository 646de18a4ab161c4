#pragma once

#include <string>
#include <vector>

namespace qbound {

// The inputs of a spec's reward, in order: the state, the parameters, the action, the next state,
// and whether the step terminated.
template <typename Spec>
std::vector<std::string> RewardNames(const Spec& spec) {
  std::vector<std::string> names;
  for (const auto* axes : {&spec.state(), &spec.parameters(), &spec.action()}) {
    for (const auto& axis : *axes) names.push_back(axis.name());
  }
  for (const auto& axis : spec.state()) {
    names.push_back(axis.name().empty() ? "" : "next_" + axis.name());
  }
  names.emplace_back("terminated");
  return names;
}

}  // namespace qbound
