#include "server/past/past.h"

#include <algorithm>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/frozen/model.h"

namespace qbound {
namespace {

absl::Status Refuse(const std::string& field, const char* problem) {
  return absl::InvalidArgumentError(absl::StrCat(field, ": ", problem));
}

// How many past values of each axis are kept: the states', then the actions'.
absl::StatusOr<std::vector<uint32_t>> StepsKept(const v1::Spec& spec,
                                                const std::vector<v1::Axis>& axes) {
  std::vector<uint32_t> steps(spec.state_size());
  steps.resize(axes.size(), spec.delay());
  for (int k = 0; k < spec.past_size(); ++k) {
    const auto axis = std::ranges::find(axes, spec.past(k).axis(), &v1::Axis::name);
    if (axis == axes.end()) {
      return Refuse(absl::StrCat("past[", k, "].axis"),
                    "must be the name of a state or action axis");
    }
    uint32_t& kept = steps[axis - axes.begin()];
    kept = std::max(kept, spec.past(k).steps());
  }
  return steps;
}

}  // namespace

absl::Status AppendPastAxes(v1::Spec& spec) {
  auto& state = *spec.mutable_state();
  const auto appended = [](const v1::Axis& axis) { return !axis.previous().empty(); };
  state.erase(std::remove_if(state.begin(), state.end(), appended), state.end());
  if (spec.delay() == 0 && spec.past().empty()) return absl::OkStatus();
  if (state.size() + spec.action_size() > kQbMaxAxes) return absl::OkStatus();  // ParseSpec says so

  const char* field = spec.delay() > 0 ? "delay" : "past";
  std::vector<v1::Axis> axes(state.begin(), state.end());
  axes.insert(axes.end(), spec.action().begin(), spec.action().end());
  const absl::StatusOr<std::vector<uint32_t>> steps = StepsKept(spec, axes);
  if (!steps.ok()) return steps.status();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].name().empty()) return Refuse(field, "needs a name on every axis");
    v1::Axis past = axes[i];
    past.clear_disturbance();
    past.clear_below();
    past.clear_above();
    past.clear_envelope();
    for (uint32_t age = 1; age <= (*steps)[i]; ++age) {
      if (state.size() == kQbMaxStates) {
        return Refuse(field, "makes more than 8 state axes; keep less, or take a longer period");
      }
      past.set_previous(past.name());
      past.set_name(absl::StrCat(axes[i].name(), "_", age));
      *state.Add() = past;
    }
  }
  return absl::OkStatus();
}

}  // namespace qbound
