#include "client/command/csv/csv.h"

#include <iostream>

#include "client/command/learning/model.h"
#include "client/command/terminal/text.h"
#include "client/csv/writer.h"

namespace qbound::command {

const CLI::Option* AddCsvFlag(CLI::App& command, const std::string& help) {
  return command.add_flag("--csv")->description(help)->excludes(
      command.get_parent()->get_option("--json"));
}

void PrintLogAsCsv(Session& session, const v1::ReadTransitionsRequest& request) {
  const v1::Spec spec = session.GetStore(request.store()).spec();
  const std::vector<std::string> states = csv::ColumnNames(spec.state(), "state");
  csv::Writer out(std::cout);
  out.Text("log_position").Texts(states).Texts(csv::ColumnNames(spec.action(), "action"));
  out.Text("reward").Texts(states, "next_");
  out.Texts(Row{"terminated", "duration", "inexact", "excluded", "stored", "client_id"}).EndRow();
  Must(session.client().ReadTransitions(request, [&](const v1::ReadTransitionsResponse& batch) {
    const std::string stored = TimeText(batch.stored());
    uint64_t position = batch.first_position();
    for (const v1::Transition& step : batch.transitions()) {
      out.Number(position).Numbers(step.state()).Numbers(step.action());
      out.NumberIf(step.has_reward(), step.reward()).Numbers(step.next_state());
      out.Number(step.terminated()).NumberIf(step.has_duration(), step.duration());
      out.Number(step.inexact());
      out.Number(std::ranges::binary_search(batch.excluded(), position++));
      out.Text(stored).Text(batch.client_id()).EndRow();
    }
  }));
}

void PrintPointsAsCsv(const v1::Spec& spec,
                      const google::protobuf::RepeatedPtrField<v1::Point>& points) {
  csv::Writer out(std::cout);
  out.Texts(csv::ColumnNames(spec.state(), "state"));
  out.Texts(csv::ColumnNames(spec.action(), "action")).EndRow();
  for (const v1::Point& point : points) out.Numbers(point.state()).Numbers(point.action()).EndRow();
}

void AddCsvCommands(CLI::App& app, Session& session) {
  app.group("Logs, models and tables");
  for (const auto add : {AddImport, AddDiagnose, AddPredict, AddSlice}) add(app, session);
}

}  // namespace qbound::command
