#include "client/command/spec_flags.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/command/input.h"

namespace qbound::command {
namespace {

v1::Axis ParseAxis(const std::string& flag, const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  if (parts.first.find_first_of(":,") != std::string::npos) {
    throw CLI::ValidationError(flag, "an axis starts with its name, as in x=-1:1 or gear=1,2,3");
  }
  v1::Axis axis;
  axis.set_name(parts.first);
  absl::string_view extent = parts.second;
  if (extent.empty()) return axis;
  if (!absl::StrContains(extent, ':')) {
    *axis.mutable_values() = ParseNumbers(flag, parts.second);
    return axis;
  }
  axis.set_periodic(absl::ConsumeSuffix(&extent, ":periodic"));
  if (absl::ConsumeSuffix(&extent, ":clips")) {
    axis.mutable_below()->set_kind(v1::Edge::KIND_CLIPS);
    axis.mutable_above()->set_kind(v1::Edge::KIND_CLIPS);
  }
  const v1::Range range = ParseRange(flag, extent);
  if (range.has_min()) axis.set_min(range.min());
  if (range.has_max()) axis.set_max(range.max());
  return axis;
}

// Dropping declared noise or an edge unasked would narrow the bounds falsely.
void KeepUnstated(const v1::Axis& before, v1::Axis& axis) {
  if (!axis.values().empty()) return;
  axis.set_sensor_noise(before.sensor_noise());
  axis.set_disturbance(before.disturbance());
  // An edge is a fact about one place, so it stays only where its end does.
  if (!axis.has_below() && before.has_below() && axis.has_min() && axis.min() == before.min()) {
    *axis.mutable_below() = before.below();
  }
  if (!axis.has_above() && before.has_above() && axis.has_max() && axis.max() == before.max()) {
    *axis.mutable_above() = before.above();
  }
}

auto SetNumber(void (v1::Spec::*set)(double)) {
  return [set](v1::Spec& spec, const std::string& flag, const std::string& text) {
    (spec.*set)(ParseNumber(flag, text));
  };
}

auto SetOnStateAxes(void (v1::Axis::*set)(double)) {
  return [set](v1::Spec& spec, const std::string& flag, const std::string& text) {
    const NumberField numbers = ParseNumbers(flag, text);
    if (numbers.size() != spec.state_size()) {
      throw CLI::ValidationError(flag, absl::StrCat("give one number for each state axis, ",
                                                    spec.state_size(), " in all"));
    }
    for (int i = 0; i < numbers.size(); ++i) (spec.mutable_state(i)->*set)(numbers[i]);
  };
}

}  // namespace

SpecFlags::SpecFlags(CLI::App& app) {
  Add(app, "--spec", "FILE", "A whole Spec in JSON, or - for standard input",
      [](v1::Spec& spec, auto&, auto& path) { Input(path).ReadAll(spec); });
  AddAxes(app, "--state",
          "Once for each state axis: NAME, NAME=MIN:MAX, NAME=MIN:MAX:periodic,\n"
          "NAME=MIN:MAX:clips or NAME=VALUE,VALUE,...",
          &v1::Spec::mutable_state);
  AddAxes(app, "--action", "Likewise for each action axis", &v1::Spec::mutable_action);
  Add(app, "--discount", "X", "A step's discount, from 0 to 1", SetNumber(&v1::Spec::set_discount));
  Add(app, "--slopes", "X,...|none", "Bounds on |dQ*/dx|, for the state and then the action axes",
      [](v1::Spec& spec, auto& flag, auto& text) {
        if (text == "none") return spec.clear_assumption();
        *spec.mutable_value_slopes()->mutable_slopes() = ParseNumbers(flag, text);
      });
  Add(app, "--value-range", "MIN:MAX", "Bounds on Q*. Needed with --slopes",
      [](v1::Spec& spec, auto& flag, auto& text) {
        *(spec.has_plant_slopes() ? spec.mutable_plant_slopes()->mutable_value()
                                  : spec.mutable_value_slopes()->mutable_value()) =
            ParseRange(flag, text);
      });
  Add(app, "--sensor-noise", "X,...", "The largest error of a reading, for each state axis",
      SetOnStateAxes(&v1::Axis::set_sensor_noise));
  Add(app, "--disturbance", "X,...", "The largest disturbance of a step, for each state axis",
      SetOnStateAxes(&v1::Axis::set_disturbance));
  Add(app, "--reward-noise", "X", "The largest error of a reward",
      SetNumber(&v1::Spec::set_reward_noise));
  Add(app, "--period", "SECONDS", "The time of a step", SetNumber(&v1::Spec::set_period));
  const auto set_budget = [this](uint32_t mib) {
    edits_.emplace_back([mib](v1::Spec& spec) { spec.set_memory_budget_mib(mib); });
  };
  app.add_option_function<uint32_t>("--memory-budget", set_budget, "What the learners may hold")
      ->type_name("MIB");
}

void SpecFlags::Add(CLI::App& app, const std::string& flag, const std::string& form,
                    const std::string& help, const Edit& edit) {
  const auto remember = [this, flag, edit](const std::string& text) {
    edits_.emplace_back([=](v1::Spec& spec) { edit(spec, flag, text); });
  };
  app.add_option_function<std::string>(flag, remember, help)->type_name(form);
}

void SpecFlags::AddAxes(CLI::App& app, const std::string& flag, const std::string& help,
                        google::protobuf::RepeatedPtrField<v1::Axis>* (v1::Spec::*axes)()) {
  const auto remember = [this, flag, axes](const std::vector<std::string>& texts) {
    edits_.emplace_back([=](v1::Spec& spec) {
      const auto before = std::exchange(*(spec.*axes)(), {});
      for (const std::string& text : texts) (spec.*axes)()->Add(ParseAxis(flag, text));
      if (before.empty()) return;
      if (before.size() != std::ssize(texts)) {
        throw CLI::ValidationError(
            flag, absl::StrCat("give it for every such axis, ", before.size(), " in all"));
      }
      for (int i = 0; i < before.size(); ++i) KeepUnstated(before[i], (spec.*axes)()->at(i));
    });
  };
  app.add_option_function<std::vector<std::string>>(flag, remember, help)
      ->type_name("AXIS")
      ->allow_extra_args(false);
}

v1::Spec SpecFlags::ApplyTo(v1::Spec spec) const {
  for (const auto& edit : edits_) edit(spec);
  if (spec.has_value_slopes() && !spec.value_slopes().has_value()) {
    throw CLI::ValidationError("--value-range", "is needed with value slopes");
  }
  return spec;
}

}  // namespace qbound::command
