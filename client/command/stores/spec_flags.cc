#include "client/command/stores/spec_flags.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/input.h"

namespace qbound::command {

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

namespace {

// Dropping declared noise or an edge unasked would narrow the bounds falsely.
void KeepUnstated(const v1::Axis& before, v1::Axis& axis) {
  axis.set_unit(before.unit());
  if (before.has_envelope()) *axis.mutable_envelope() = before.envelope();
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

template <typename Count>
Count ParseCount(const std::string& flag, const std::string& text) {
  Count count = 0;
  if (absl::SimpleAtoi(text, &count)) return count;
  throw CLI::ValidationError(flag, "takes a whole number, 0 or more");
}

template <typename Count>
auto SetCount(void (v1::Spec::*set)(Count)) {
  return [set](v1::Spec& spec, const std::string& flag, const std::string& text) {
    (spec.*set)(ParseCount<Count>(flag, text));
  };
}

// The axis that NAME=VALUE names, and the value.
std::pair<v1::Axis*, std::string> Assignment(v1::Spec& spec, const std::string& flag,
                                             const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  for (auto* axes : {spec.mutable_state(), spec.mutable_action(), spec.mutable_parameters()}) {
    const auto axis = std::ranges::find(*axes, parts.first, &v1::Axis::name);
    if (axis != axes->end()) return {&*axis, parts.second};
  }
  throw CLI::ValidationError(flag, "no axis is named '" + parts.first + "'");
}

// The server appends these again.
void DropPastAxes(v1::Spec& spec) {
  auto& state = *spec.mutable_state();
  while (!state.empty() && !state.rbegin()->previous().empty()) state.RemoveLast();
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

SpecFlags::SpecFlags(CLI::App& app)
    : restates_slopes_([&app] { return app.count("--slopes") + app.count("--spec") > 0; }) {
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
  Add(app, "--memory-budget", "MIB", "What the learners may hold",
      SetCount(&v1::Spec::set_memory_budget_mib));
  Add(app, "--reward", "EXPRESSION|none", "Replaces the logged rewards, as in -abs(next_x-target)",
      [](v1::Spec& spec, auto&, auto& text) {
        const std::string reward = text == "none" ? "" : text;
        if (reward.empty()) spec.clear_parameters();
        spec.set_reward(reward);
      });
  AddRigFlags(app);
  AddMethodFlags(app);
}

void SpecFlags::AddRigFlags(CLI::App& app) {
  AddEach(app, "--parameter", "NAME=MIN:MAX|none",
          "A number in the reward that each query supplies",
          [](v1::Spec& spec, auto& flag, auto& text) {
            if (text == "none") return spec.clear_parameters();
            const v1::Axis axis = ParseAxis(flag, text);
            auto& parameters = *spec.mutable_parameters();
            const auto same = std::ranges::find(parameters, axis.name(), &v1::Axis::name);
            (same == parameters.end() ? *parameters.Add() : *same) = axis;
          });
  AddEach(app, "--envelope", "NAME=MIN:MAX", "Where a state should stay; NAME=: lifts it",
          [](v1::Spec& spec, auto& flag, auto& text) {
            const auto [axis, range] = Assignment(spec, flag, text);
            *axis->mutable_envelope() = ParseRange(flag, range);
          });
  AddEach(app, "--unit", "NAME=UNIT", "An axis's unit, for display",
          [](v1::Spec& spec, auto& flag, auto& text) {
            const auto [axis, unit] = Assignment(spec, flag, text);
            axis->set_unit(unit);
          });
  AddEach(app, "--past", "NAME=STEPS", "Keep so many past values of an axis as state",
          [](v1::Spec& spec, auto& flag, auto& text) {
            const auto [axis, steps] = Assignment(spec, flag, text);
            auto& kept = *spec.mutable_past();
            const auto same = std::ranges::find(kept, axis->name(), &v1::Past::axis);
            v1::Past& past = same == kept.end() ? *kept.Add() : *same;
            past.set_axis(axis->name());
            past.set_steps(ParseCount<uint32_t>(flag, steps));
          });
  Add(app, "--delay", "STEPS", "From choosing an action until it takes effect",
      SetCount(&v1::Spec::set_delay));
  Add(app, "--window", "N", "The estimate follows the last N transitions; 0 is all",
      SetCount(&v1::Spec::set_window));
  Add(app, "--retention", "N", "The log drops all but about the last N transitions; 0 keeps all",
      SetCount(&v1::Spec::set_retention));
}

void SpecFlags::AddEach(CLI::App& app, const std::string& flag, const std::string& form,
                        const std::string& help, const Edit& edit) {
  const auto remember = [this, flag, edit](const std::vector<std::string>& texts) {
    edits_.emplace_back([=](v1::Spec& spec) {
      for (const std::string& text : texts) edit(spec, flag, text);
    });
  };
  app.add_option_function<std::vector<std::string>>(flag, remember, help)
      ->type_name(form)
      ->allow_extra_args(false);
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
  DropPastAxes(spec);
  const v1::Spec before = spec;
  for (const auto& edit : edits_) edit(spec);
  if (!before.state().empty() && spec.reward() != before.reward() && !restates_slopes_() &&
      spec.assumption_case() != v1::Spec::ASSUMPTION_NOT_SET) {
    throw CLI::ValidationError("--reward",
                               "the declared slopes are those of the old reward; give "
                               "new ones with --slopes or --spec, or --slopes none");
  }
  if (spec.has_value_slopes() && !spec.value_slopes().has_value()) {
    throw CLI::ValidationError("--value-range", "is needed with value slopes");
  }
  return spec;
}

}  // namespace qbound::command
