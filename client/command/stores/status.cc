#include "client/command/stores/status.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

std::string GuaranteeText(const v1::Store& store) {
  switch (store.guarantee()) {
    case v1::GUARANTEE_CERTIFIED:
      return absl::StrCat("certified, given the declared ",
                          store.spec().has_plant_slopes() ? "plant" : "value", " slopes");
    case v1::GUARANTEE_REFUTED:
      return "REFUTED: no bounds are given, and actions come from the estimate";
    default:
      if (store.spec().assumption_case() != v1::Spec::ASSUMPTION_NOT_SET) return "none";
      return store.state() == v1::Store::STATE_READY ? "none: no slopes are declared" : "-";
  }
}

std::string ExclusionText(const v1::Store& store) {
  const auto run = [](std::string* text, const v1::Positions& positions) {
    absl::StrAppend(text, positions.first());
    if (positions.last() != positions.first()) absl::StrAppend(text, ":", positions.last());
  };
  return absl::StrCat(store.excluded(), ", at ", absl::StrJoin(store.exclusions(), ", ", run));
}

std::string Figures(const v1::Store& store) {
  const v1::Spec& spec = store.spec();
  Table table({"store", store.name()});
  table.Add({"state", EnumWord(v1::Store::State_Name(store.state()))});
  table.Add({"guarantee", GuaranteeText(store)});
  table.Add({"transitions", absl::StrCat(store.transitions(), " (", store.learned(), " learned)")});
  if (store.excluded() > 0) table.Add({"excluded", ExclusionText(store)});
  if (store.dropped() > 0) table.Add({"dropped", absl::StrCat("the first ", store.dropped())});
  if (!store.live_pin().empty()) {
    table.Add(
        {"live version", absl::StrCat(store.live_version(), ", pinned as ", store.live_pin())});
  }
  if (!store.latest_version().empty()) {
    table.Add(
        {"latest version", store.latest_version() + (store.live_pin().empty() ? ", live" : "")});
  }
  if (store.has_prediction_error()) {
    table.Add({"prediction error", Number(store.prediction_error()) + " of the states' change"});
  }
  if (store.baseline_queries() > 0) {
    table.Add({"baseline took over", absl::StrCat(store.baseline_takeovers(), " of ",
                                                  store.baseline_queries(), " queries")});
  }
  if (store.has_average_width()) table.Add({"average width", Number(store.average_width())});
  if (store.has_noise_width()) table.Add({"width from noise", Number(store.noise_width())});
  table.Add({"discount", Number(spec.discount())});
  if (spec.has_period()) table.Add({"period", Number(spec.period()) + " s"});
  if (!spec.reward().empty()) table.Add({"reward", spec.reward()});
  if (spec.delay() > 0) table.Add({"delay", absl::StrCat(spec.delay(), " steps")});
  if (spec.window() > 0) table.Add({"window", absl::StrCat(spec.window(), " transitions")});
  if (spec.retention() > 0)
    table.Add({"retention", absl::StrCat(spec.retention(), " transitions")});
  if (spec.reward_noise() > 0) table.Add({"reward noise", Number(spec.reward_noise())});
  if (spec.has_value_slopes()) table.Add({"slopes", NumberList(spec.value_slopes().slopes())});
  if (const v1::Approximator& it = spec.value_slopes().approximator(); it.ByteSizeLong() > 0) {
    table.Add({"approximator", it.ShortDebugString()});
  }
  if (spec.has_mesh()) table.Add({"fixed mesh", spec.mesh().ShortDebugString()});
  table.Add({"size", absl::StrCat(store.blocks(), " blocks, ", store.vertices(), " vertices")});
  table.Add({"memory",
             absl::StrCat(Bytes(store.memory_bytes()), " of ", Bytes(store.memory_budget_bytes()),
                          store.at_budget() ? "; the budget has stopped refinement" : "")});
  for (const std::string& problem : store.problems()) table.Add({"PROBLEM", problem});
  return table.Text();
}

template <typename Ranged>
std::string RangeText(const Ranged& range) {
  return absl::StrCat(range.has_min() ? Number(range.min()) : "-inf", " to ",
                      range.has_max() ? Number(range.max()) : "inf");
}

Row AxisRow(const std::string& role, const v1::Axis& axis) {
  Row notes;
  if (!axis.unit().empty()) notes.push_back("in " + axis.unit());
  if (!axis.previous().empty()) notes.push_back("the last " + axis.previous());
  if (axis.has_envelope()) notes.push_back("envelope " + RangeText(axis.envelope()));
  if (axis.periodic()) notes.emplace_back("periodic");
  for (const auto& [edge, side] : {std::pair(axis.below(), " below"), {axis.above(), " above"}}) {
    if (edge.kind() != v1::Edge::KIND_UNSPECIFIED) {
      notes.push_back(EnumWord(v1::Edge::Kind_Name(edge.kind())) + side);
    }
  }
  if (axis.sensor_noise() > 0) notes.push_back("sensor noise " + Number(axis.sensor_noise()));
  if (axis.disturbance() > 0) notes.push_back("disturbance " + Number(axis.disturbance()));
  return {role, axis.name(), axis.values().empty() ? RangeText(axis) : NumberList(axis.values()),
          absl::StrJoin(notes, ", ")};
}

std::string Remedy(const v1::Store& store, const v1::Spec& proposal, const std::string& kind) {
  std::string changes;
  {
    google::protobuf::util::MessageDifferencer differencer;  // writes when it is destroyed
    differencer.ReportDifferencesToString(&changes);
    differencer.Compare(store.spec(), proposal);
  }
  return absl::Substitute(
      "\nThe smallest change of $0 that explains it:\n$1", kind,
      absl::StrReplaceAll(PrintableLines(changes), {{"modified: ", "  "}, {"added: ", "  "}}));
}

std::string Explanation(const v1::Store& store) {
  const v1::Refutation& refutation = store.refutation();
  std::string text = "\nWhy it is refuted: " + PrintableLines(refutation.reason());
  if (refutation.has_with_slopes()) text += Remedy(store, refutation.with_slopes(), "slopes");
  if (refutation.has_with_noise()) text += Remedy(store, refutation.with_noise(), "noise");
  text += absl::Substitute(
      "\nSuch changes are lower limits. Adopted as they stand, they would give narrow bounds that\n"
      "are probably false. Declare what you know of the plant, with room to spare, by qbound "
      "update.\n"
      "For a proposal from the whole log, with a margin:\n"
      "  qbound suggest-slopes $0\n",
      store.name());
  if (refutation.positions().empty()) return text;
  return text + absl::Substitute(
                    "\nThe transitions that conflict are at $0. To see one, and drop a glitch:\n"
                    "  qbound log $1 --positions $2\n  qbound exclude $1 --positions $2\n",
                    absl::StrJoin(refutation.positions(), ", "), store.name(),
                    std::ranges::max(refutation.positions()));
}

}  // namespace

std::string DescribeAxes(const v1::Spec& spec) {
  Table table({"AXIS", "NAME", "TAKES"});
  for (const v1::Axis& axis : spec.state()) table.Add(AxisRow("state", axis));
  for (const v1::Axis& axis : spec.action()) table.Add(AxisRow("action", axis));
  for (const v1::Axis& axis : spec.parameters()) table.Add(AxisRow("parameter", axis));
  return table.Text();
}

std::string Describe(const v1::Store& store) {
  return absl::StrCat(Figures(store), "\n", DescribeAxes(store.spec()),
                      store.has_refutation() ? Explanation(store) : "");
}

}  // namespace qbound::command
