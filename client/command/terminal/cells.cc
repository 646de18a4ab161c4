#include "client/command/terminal/cells.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace qbound::command {

void AppendNumbers(Row& row, absl::Span<const double> numbers) {
  for (const double number : numbers) row.push_back(Number(number));
}

void AppendNames(Row& row, const google::protobuf::RepeatedPtrField<v1::Axis>& axes,
                 const std::string& prefix) {
  for (int i = 0; i < axes.size(); ++i) {
    row.push_back(prefix + (axes[i].name().empty() ? absl::StrCat("#", i) : axes[i].name()));
  }
}

Row PointHeadings(const v1::Spec& spec) {
  Row row;
  AppendNames(row, spec.state());
  AppendNames(row, spec.action());
  return row;
}

Row TransitionHeadings(const v1::Spec& spec) {
  Row row = PointHeadings(spec);
  row.emplace_back("REWARD");
  AppendNames(row, spec.state(), "next ");
  row.insert(row.end(), {"ENDED", "DURATION", "INEXACT"});
  return row;
}

Row TransitionCells(const v1::Transition& transition) {
  Row row;
  AppendNumbers(row, transition.state());
  AppendNumbers(row, transition.action());
  row.push_back(transition.has_reward() ? Number(transition.reward()) : "-");
  AppendNumbers(row, transition.next_state());
  row.insert(row.end(), {transition.terminated() ? "yes" : "no",
                         transition.has_duration() ? Number(transition.duration()) : "-",
                         transition.inexact() ? "yes" : "no"});
  return row;
}

void AppendValue(Row& row, const v1::Value& value) {
  row.push_back(value.has_lower() ? LowerBound(value.lower()) : "-");
  row.push_back(value.has_estimate() ? Number(value.estimate()) : "-");
  row.push_back(value.has_upper() ? UpperBound(value.upper()) : "-");
}

void AppendValueHeadings(Row& row) { row.insert(row.end(), {"LOWER", "ESTIMATE", "UPPER"}); }

void AppendReply(Row& row, const v1::ActResponse& reply) {
  AppendNumbers(row, reply.action());
  AppendValue(row, reply.value());
  row.push_back(reply.has_regret_bound() ? UpperBound(reply.regret_bound()) : "-");
  row.push_back(absl::StrFormat("%.2f", reply.coverage()));
  row.push_back(EnumWord(v1::Guarantee_Name(reply.guarantee())));
}

void AppendReplyHeadings(Row& row, const v1::Spec& spec) {
  AppendNames(row, spec.action());
  AppendValueHeadings(row);
  row.insert(row.end(), {"REGRET BOUND", "COVERAGE", "GUARANTEE"});
}

}  // namespace qbound::command
