#include "server/store/spec/spec.h"

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"
#include "server/store/spec/axes.h"
#include "server/store/spec/methods.h"

namespace qbound {
namespace {

constexpr uint32_t kLeastBudgetMib = 4;
constexpr uint64_t kLeastWindow = 20;

absl::Status ParseValueSlopes(const v1::ValueSlopes& given, Declaration& declaration) {
  const Space& space = declaration.space;
  QB_RETURN_IF_ERROR(CheckOnePerAxis("slopes", given.slopes_size(), space));
  ValueSlopes slopes;
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].discrete()) continue;
    QB_ASSIGN_OR_RETURN(slopes.slopes[i], ParseSize(Indexed("slopes", i), given.slopes(i)));
  }
  QB_ASSIGN_OR_RETURN(declaration.value, ParseRange("value", given.value()));
  if (declaration.value.width() < kNarrowest)
    return Invalid("value", "is empty: min must be below max");
  const absl::StatusOr<Approximator> approximator = ParseApproximator(given.approximator(), space);
  if (!approximator.ok()) return Within("approximator", approximator.status());
  slopes.approximator = *approximator;
  declaration.slopes = slopes;
  return absl::OkStatus();
}

absl::StatusOr<Box> ParseGradient(const std::string& field, const v1::Gradient& given,
                                  const Space& space) {
  QB_RETURN_IF_ERROR(CheckOnePerAxis(field + ".by", given.by_size(), space));
  Box gradient{};
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].discrete()) continue;
    QB_ASSIGN_OR_RETURN(gradient[i], ParseRange(Indexed(field + ".by", i), given.by(i)));
  }
  return gradient;
}

absl::Status ParsePlantSlopes(const v1::PlantSlopes& given, Declaration& declaration) {
  const Space& space = declaration.space;
  if (given.next_state_size() != space.states) {
    return Invalid("next_state", absl::StrFormat("has %d entries; give %d, one for each state axis",
                                                 given.next_state_size(), space.states));
  }
  PlantSlopes slopes;
  for (int j = 0; j < space.states; ++j) {
    if (space.axes[j].discrete()) continue;
    QB_ASSIGN_OR_RETURN(slopes.next[j],
                        ParseGradient(Indexed("next_state", j), given.next_state(j), space));
  }
  QB_ASSIGN_OR_RETURN(slopes.reward, ParseGradient("reward", given.reward(), space));
  QB_ASSIGN_OR_RETURN(slopes.reward_range, ParseRange("reward_range", given.reward_range()));
  if (given.has_value()) {
    QB_ASSIGN_OR_RETURN(declaration.value, ParseRange("value", given.value()));
  } else if (declaration.discount == 1) {
    return Invalid("value", "at discount 1 the rewards do not bound the value; give its range");
  }
  declaration.slopes = slopes;
  return absl::OkStatus();
}

absl::StatusOr<Declaration> ParseFields(const v1::Spec& spec) {
  Declaration declaration{.discount = spec.discount()};
  QB_ASSIGN_OR_RETURN(declaration.space, ParseSpace(spec));
  if (!spec.has_discount() || !Interval{0, 1}.Contains(spec.discount())) {
    return Invalid("discount", "is required, and must be from 0 to 1");
  }
  QB_ASSIGN_OR_RETURN(declaration.reward_noise, ParseSize("reward_noise", spec.reward_noise()));
  if (spec.has_period() && !Interval{kNarrowest, limits::kLargestNumber}.Contains(spec.period())) {
    return Invalid("period", "must be a positive number of seconds");
  }
  if (spec.memory_budget_mib() != 0 && spec.memory_budget_mib() < kLeastBudgetMib) {
    return Invalid("memory_budget_mib", absl::StrFormat("must be at least %d", kLeastBudgetMib));
  }
  if (spec.window() != 0 && spec.window() < kLeastWindow) {
    return Invalid("window", absl::StrFormat("must be at least %d transitions", kLeastWindow));
  }
  if (spec.retention() != 0 && spec.retention() < std::max(spec.window(), kLeastWindow)) {
    return Invalid("retention", absl::StrFormat("must be at least %d transitions, and no less "
                                                "than the window",
                                                kLeastWindow));
  }
  if (spec.has_value_slopes()) {
    QB_RETURN_IF_ERROR(Within("value_slopes", ParseValueSlopes(spec.value_slopes(), declaration)));
  } else if (spec.has_plant_slopes()) {
    QB_RETURN_IF_ERROR(Within("plant_slopes", ParsePlantSlopes(spec.plant_slopes(), declaration)));
  }
  return declaration;
}

}  // namespace

absl::StatusOr<Declaration> ParseSpec(const v1::Spec& spec) {
  absl::StatusOr<Declaration> declaration = ParseFields(spec);
  if (!declaration.ok()) return Within("spec", declaration.status());
  return declaration;
}

}  // namespace qbound
