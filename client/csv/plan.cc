#include "client/csv/plan.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <numbers>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/csv/reward.h"
#include "client/csv/survey.h"
#include "client/csv/units.h"
#include "client/csv/writer.h"
#include "server/past/past.h"

namespace qbound::csv {
namespace {

using AxisList = google::protobuf::RepeatedPtrField<v1::Axis>;

v1::Spec WithPast(v1::Spec spec) {
  const absl::Status status = AppendPastAxes(spec);
  if (!status.ok()) throw std::runtime_error(absl::StrCat("--", status.message()));
  return spec;
}

v1::Spec WithoutPast(v1::Spec spec) {
  AxisList& state = *spec.mutable_state();
  while (!state.empty() && !state.rbegin()->previous().empty()) state.RemoveLast();
  return spec;
}

bool HasExtent(const v1::Axis& axis) {
  return axis.has_min() || axis.has_max() || !axis.values().empty();
}

void CopyExtent(const v1::Axis& from, v1::Axis& to) {
  from.has_min() ? to.set_min(from.min()) : to.clear_min();
  from.has_max() ? to.set_max(from.max()) : to.clear_max();
  *to.mutable_values() = from.values();
  to.set_periodic(from.periodic());
}

void FillIn(const AxisList& from, AxisList& axes) {
  for (int i = 0; i < std::min(axes.size(), from.size()); ++i) {
    if (!HasExtent(axes[i])) CopyExtent(from[i], axes[i]);
    if (axes[i].unit().empty()) axes[i].set_unit(from[i].unit());
  }
}

// Gives `spec` what it leaves open.
void FillIn(const v1::Spec& from, v1::Spec& spec) {
  FillIn(from.state(), *spec.mutable_state());
  FillIn(from.action(), *spec.mutable_action());
  if (!spec.has_discount()) spec.set_discount(from.discount());
  if (!spec.has_period() && from.has_period()) spec.set_period(from.period());
}

// The columns of some axes: those that the user gave, in order, or else the axes' own names.
std::vector<std::string> Assign(const std::string& kind, int most, const AxisList& given,
                                AxisList& axes) {
  const std::string flag = "--" + kind;
  if (axes.empty() || axes.size() > most) {
    throw std::runtime_error(absl::StrCat(flag, ": name 1 to ", most, " columns"));
  }
  std::vector<std::string> own = ColumnNames(axes, kind);
  if (given.empty()) return own;
  for (int i = 0; i < given.size(); ++i) {
    const auto same = std::ranges::find(own, given[i].name());
    if (given.size() != axes.size() || (same != own.end() && own[i] != *same)) {
      throw std::runtime_error(absl::StrCat(flag, ": give a column for each of the store's axes, ",
                                            "in their order: ", absl::StrJoin(own, ",")));
    }
    if (HasExtent(given[i])) CopyExtent(given[i], axes[i]);
  }
  return ColumnNames(given, kind);
}

void DeclareAngles(const Request& request, const Columns& columns, const Sheet& sheet,
                   v1::Spec& spec) {
  for (auto [name, turn] : request.angles) {
    const auto column = std::ranges::find(columns.state, name);
    if (column == columns.state.end()) {
      throw std::runtime_error("--angle: '" + name + "' is not among the columns of --state");
    }
    v1::Axis& axis = *spec.mutable_state(static_cast<int>(column - columns.state.begin()));
    if (axis.periodic() && (turn == 0 || turn == axis.max() - axis.min())) continue;
    const std::string unit = axis.unit().empty() ? sheet.Unit(sheet.Column(name)) : axis.unit();
    const bool degrees = unit == "\u00B0" || absl::StartsWithIgnoreCase(unit, "deg");
    if (turn == 0) turn = degrees ? 360 : 2 * std::numbers::pi;
    axis.set_min(-turn / 2);
    axis.set_max(turn / 2);
    axis.set_periodic(true);
  }
}

// A column with a role's own name has that role. If one file has it, all must.
void AdoptColumns(const v1::Spec& spec, const Sheet& sheet, Columns& columns) {
  std::vector<int> taken;
  for (const std::string& name : AxisColumns(columns)) taken.push_back(sheet.Column(name));
  const auto has = [&](const std::string& name) {
    const std::optional<int> column = sheet.Find(name);
    return column && !std::ranges::contains(taken, *column);
  };
  const auto adopt = [&](std::string& role, const char* name) {
    if (role.empty() && has(name)) role = name;
  };
  std::vector<std::string> next(spec.state_size(), "next_");
  for (int i = 0; i < spec.state_size(); ++i) next[i] += columns.state[i];
  if (columns.next_state.empty() && std::ranges::any_of(next, has)) columns.next_state = next;
  adopt(columns.episode, "episode");
  adopt(columns.terminated, "terminated");
  adopt(columns.truncated, "truncated");
  adopt(columns.inexact, "inexact");
  if (columns.terminated.empty()) adopt(columns.truncated, "done");  // which may mean either
  if (columns.next_state.empty()) {
    adopt(columns.time, "time");
    adopt(columns.time, "timestamp");
    return;
  }
  adopt(columns.duration, "duration");
  adopt(columns.excluded, "excluded");
  // Whole transitions may bring their past values with them.
  std::vector<std::string> state = ColumnNames(WithPast(spec).state(), "state");
  std::copy_n(columns.state.begin(), spec.state_size(), state.begin());
  if (std::all_of(state.begin() + spec.state_size(), state.end(), has)) columns.state = state;
}

void CheckColumns(const v1::Spec& spec, const Columns& columns, const Sheet& sheet) {
  if (!columns.next_state.empty() && std::ssize(columns.next_state) != spec.state_size()) {
    throw std::runtime_error("--next-state: give one column for each state axis");
  }
  if (columns.next_state.empty() && !columns.duration.empty()) {
    throw std::runtime_error("--duration: goes with --next-state; a time series has --time");
  }
  std::vector<int> taken;
  for (const std::string& name : AxisColumns(columns)) {
    if (std::ranges::count(taken, taken.emplace_back(sheet.Column(name))) == 1) continue;
    throw std::runtime_error("the column '" + name + "' is given for two axes; give each its own");
  }
}

// An expression of the axes alone goes into a new store's spec, where it can be changed later.
void ChooseReward(const Request& request, bool is_new, const Sheet& sheet, Plan& plan) {
  v1::Spec& spec = plan.spec;
  plan.reward = request.reward.empty() ? spec.reward() : request.reward;
  if (plan.reward.empty() && sheet.Find("reward")) plan.reward = "reward";
  if (plan.reward.empty()) {
    throw std::runtime_error("--reward: give a column, or an expression such as '-abs(x-1)'");
  }
  std::vector<std::string>& extras = plan.logs.columns.extras;
  extras = RewardColumns(plan.reward, WithPast(spec), sheet);
  const Reward parsed(plan.reward, WithPast(spec), extras);
  if (!spec.reward().empty() || (is_new && extras.empty())) {
    spec.set_reward(extras.empty() ? plan.reward : "");
  }
  if (spec.reward().empty() && !spec.parameters().empty() && is_new) {
    throw std::runtime_error("--parameter: needs a reward that is an expression of axes alone");
  }
  if (!extras.empty() && extras[0] != plan.reward) {
    plan.notes.push_back(
        absl::StrCat("The reward uses ", absl::StrJoin(extras, " and "),
                     ", which the store does not keep, so it is stored as numbers."));
  }
}

void CheckUnchanged(const v1::Spec& existing, const v1::Spec& wanted) {
  std::string changes;
  {
    google::protobuf::util::MessageDifferencer differencer;  // writes when it is destroyed
    differencer.ReportDifferencesToString(&changes);
    if (differencer.Compare(existing, wanted)) return;
  }
  throw std::runtime_error(
      "the store exists, and these flags would change its spec:\n" + changes +
      "Leave them out, change it first with qbound update, or take a new store.");
}

}  // namespace

Plan MakePlan(const Request& request, const std::optional<v1::Spec>& existing,
              const OnProgress& on_progress) {
  Plan plan{.logs = {.columns = request.columns, .options = request.options},
            .spec = WithoutPast(request.amend(existing.value_or(request.axes)))};
  v1::Spec& spec = plan.spec;
  if (spec.has_period() && spec.period() <= 0) {
    throw std::runtime_error("--period: give a positive number of seconds");
  }
  Columns& columns = plan.logs.columns;
  columns.state = Assign("state", kQbMaxStates, request.axes.state(), *spec.mutable_state());
  columns.action = Assign("action", kQbMaxActions, request.axes.action(), *spec.mutable_action());
  for (const std::string& file : request.files) {
    const Source& source = plan.logs.sources.emplace_back(file);
    AdoptColumns(spec, Sheet(source, request.options.form, AxisColumns(columns)), columns);
  }
  for (std::string* role : {&columns.time, &columns.episode, &columns.terminated,
                            &columns.truncated, &columns.duration}) {
    if (*role == "none") role->clear();
  }
  const Sheet first(plan.logs.sources.at(0), request.options.form, AxisColumns(columns));
  CheckColumns(spec, columns, first);
  DeclareAngles(request, columns, first, spec);
  if (existing && spec.reward().empty()) spec.set_reward(existing->reward());
  ChooseReward(request, !existing, first, plan);
  CheckUnits(plan.logs, existing.value_or(v1::Spec()));
  if (columns.time.empty() && columns.next_state.empty()) {
    plan.notes.emplace_back("There is no --time, so each row is one step and no gap can be seen.");
  }
  if (columns.truncated == "done" && request.columns.truncated.empty()) {
    plan.notes.emplace_back(
        "'done' is taken for a time limit. If nothing can follow it, give --terminated done.");
  }
  FillIn(existing ? *existing : Survey(plan.logs, spec, on_progress, plan.notes, plan.warnings),
         spec);
  if (!columns.time.empty() && !spec.has_period()) {
    plan.notes.emplace_back("The store has no period, so each row is one step, whatever its rate.");
  }
  spec = WithPast(spec);
  if (existing) CheckUnchanged(*existing, spec);
  return plan;
}

}  // namespace qbound::csv
