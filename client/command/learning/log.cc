// The subcommands of LogService.
#include <google/protobuf/util/time_util.h>

#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/command/csv/csv.h"
#include "client/command/session.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/progress.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

constexpr size_t kRowsPerPage = 10'000;

v1::Positions ParsePositions(const std::string& text) {
  const std::vector<std::string> ends = absl::StrSplit(text, absl::MaxSplits(':', 1));
  uint64_t first = 0;
  uint64_t last = 0;
  if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last)) {
    throw CLI::ValidationError("--positions", "give a position, or FIRST:LAST, counted from 0");
  }
  v1::Positions positions;
  positions.set_first(first);
  positions.set_last(last);
  return positions;
}

google::protobuf::Timestamp ParseTime(const std::string& flag, const std::string& text) {
  google::protobuf::Timestamp time;
  if (google::protobuf::util::TimeUtil::FromString(text, &time)) return time;
  throw CLI::ValidationError(flag, "give a time with its zone, as in 2027-01-31T14:30:00Z");
}

void AddSelection(CLI::App& app, v1::Selection& selection) {
  const auto add = [&](const char* flag, const char* form, const char* help,
                       const std::function<void(const std::string&)>& set) {
    app.add_option_function<std::string>(flag, set, help)->type_name(form);
  };
  add("--positions", "FIRST[:LAST]", "Only these, counted from 0",
      [&selection](auto& text) { *selection.mutable_positions() = ParsePositions(text); });
  add("--since", "TIME", "Only those stored at or after this, as in 2027-01-31T14:30:00Z",
      [&selection](auto& text) { *selection.mutable_since() = ParseTime("--since", text); });
  add("--until", "TIME", "Only those stored before this",
      [&selection](auto& text) { *selection.mutable_until() = ParseTime("--until", text); });
  add("--client-id", "ID", "Only those from this source",
      [&selection](auto& text) { selection.set_client_id(text); });
}

Row LogRow(const v1::ReadTransitionsResponse& batch, int index) {
  const uint64_t position = batch.first_position() + index;
  Row row = TransitionCells(batch.transitions(index));
  row.insert(row.begin(), absl::StrCat(position));
  row.insert(row.end(), {std::ranges::binary_search(batch.excluded(), position) ? "yes" : "no",
                         TimeText(batch.stored()), batch.client_id()});
  return row;
}

// In pages, as a log can be larger than memory.
void PrintLogTable(Session& session, const v1::ReadTransitionsRequest& request) {
  const v1::Spec spec = session.GetStore(request.store()).spec();
  Row headings = TransitionHeadings(spec);
  headings.insert(headings.begin(), "POSITION");
  headings.insert(headings.end(), {"EXCLUDED", "STORED", "CLIENT"});

  Table page(headings);
  size_t rows = 0;
  Must(session.client().ReadTransitions(request, [&](const v1::ReadTransitionsResponse& batch) {
    for (int i = 0; i < batch.transitions_size(); ++i, ++rows) {
      if (rows > 0 && rows % kRowsPerPage == 0) {
        std::cout << std::exchange(page, Table(headings)).Text();
      }
      page.Add(LogRow(batch, i));
    }
  }));
  std::cout << page.Text();
}

void AddLog(CLI::App& app, Session& session) {
  StoreCommand<v1::ReadTransitionsRequest> command(
      app, "log", "Print transitions. With --json, in the lines that submit reads",
      {"qbound log rig --positions 100:120", "qbound log rig --json | qbound submit copy",
       "qbound log rig --csv > rig.csv"});
  AddSelection(command.flags, *command.request->mutable_selection());
  const CLI::Option* as_csv = AddCsvFlag(command.flags, "As CSV, which import reads");
  command.OnRun([&session, as_csv](auto& request) {
    if (*as_csv) return PrintLogAsCsv(session, request);
    if (!session.json()) return PrintLogTable(session, request);
    Must(session.client().ReadTransitions(request, [](const v1::ReadTransitionsResponse& batch) {
      for (const v1::Transition& transition : batch.transitions())
        std::cout << JsonLine(transition);
    }));
  });
}

template <typename Request, typename Response>
void RelearnOnRun(StoreCommand<Request> command, Session& session,
                  absl::StatusOr<Response> (client::Client::*call)(const Request&) const) {
  AddSelection(command.flags, *command.request->mutable_selection());
  command.OnRun([&session, call](Request& request) {
    Response response = Must((session.client().*call)(request));
    *response.mutable_store() = SettleWithProgress(session, request.store());
    session.Print(response, Describe(response.store()));
  });
}

}  // namespace

void AddLogCommands(CLI::App& app, Session& session) {
  app.group("The log");
  AddLog(app, session);
  RelearnOnRun({app,
                "exclude",
                "Learn again without some transitions. They stay in the log",
                {"qbound exclude rig --positions 412", "qbound exclude rig --client-id monday"}},
               session, &client::Client::ExcludeTransitions);
  RelearnOnRun({app, "include", "Undo an exclusion", {"qbound include rig --positions 400:500"}},
               session, &client::Client::IncludeTransitions);
}

}  // namespace qbound::command
