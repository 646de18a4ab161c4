#include "client/layout.h"

#include <algorithm>
#include <cfloat>

namespace qbound::client {
namespace {

int IndexOfPrevious(const v1::Spec& spec, const v1::Axis& axis) {
  if (axis.previous().empty()) return -1;
  const auto index_in = [&](const auto& axes) {
    return std::ranges::find(axes, axis.previous(), &v1::Axis::name) - axes.begin();
  };
  const int index = index_in(spec.state());
  return index < spec.state_size() ? index : index + index_in(spec.action());
}

template <typename Ranged>
std::pair<double, double> FiniteEnds(const Ranged& range) {
  return {range.has_min() ? std::clamp(range.min(), -DBL_MAX, DBL_MAX) : -DBL_MAX,
          range.has_max() ? std::clamp(range.max(), -DBL_MAX, DBL_MAX) : DBL_MAX};
}

}  // namespace

Layout::Layout(const v1::Spec& spec) {
  for (const auto* group : {&spec.state(), &spec.parameters(), &spec.action()}) {
    for (const v1::Axis& axis : *group) {
      std::vector<double>& values =
          values_.emplace_back(axis.values().begin(), axis.values().end());
      std::ranges::sort(values);
      const auto [lo, hi] = FiniteEnds(axis);
      const auto [least, most] = FiniteEnds(axis.envelope());
      axes_.push_back({.lo = lo,
                       .hi = hi,
                       .envelope = {least, most},
                       .values = values.data(),
                       .count = axis.values_size(),
                       .periodic = axis.periodic(),
                       .previous = group == &spec.state() ? IndexOfPrevious(spec, axis) : -1});
    }
  }
  layout_ = {.states = spec.state_size(),
             .parameters = spec.parameters_size(),
             .actions = spec.action_size(),
             .state = axes_.data(),
             .parameter = axes_.data() + spec.state_size(),
             .action = axes_.data() + spec.state_size() + spec.parameters_size()};
}

}  // namespace qbound::client
