// The API's messages as the cells of a table. What is not known is a dash.
#pragma once

#include "client/command/terminal/text.h"
#include "qbound/v1/policy.pb.h"
#include "qbound/v1/spec.pb.h"
#include "qbound/v1/transition.pb.h"

namespace qbound::command {

void AppendNumbers(Row& row, absl::Span<const double> numbers);
void AppendNames(Row& row, const google::protobuf::RepeatedPtrField<v1::Axis>& axes,
                 const std::string& prefix = "");
void AppendValue(Row& row, const v1::Value& value);
void AppendReply(Row& row, const v1::ActResponse& reply);
Row PointHeadings(const v1::Spec& spec);
Row TransitionHeadings(const v1::Spec& spec);
Row TransitionCells(const v1::Transition& transition);
void AppendValueHeadings(Row& row);
void AppendReplyHeadings(Row& row, const v1::Spec& spec);

}  // namespace qbound::command
