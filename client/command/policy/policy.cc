// The subcommands of PolicyService.
#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/command/session.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/input.h"
#include "client/command/terminal/text.h"
#include "client/controller.h"

namespace qbound::command {
namespace {

template <typename Request>
void AddParametersAndVersion(StoreCommand<Request>& command) {
  AddNumbers(command.flags, "--parameters", *command.request->mutable_parameters(),
             "The numbers that the spec's reward takes, such as a set-point");
  command.flags.add_option("--version", *command.request->mutable_version(),
                           "A pinned version, or latest. Default the live one");
}

void PrintVersion(const std::string& version) {
  if (!version.empty()) std::cout << "Version: " << Printable(version) << "\n";
}

void PrintRemarks(const v1::ActResponse& reply) {
  PrintVersion(reply.version());
  if (reply.outside_envelope()) std::cout << "The state is outside the envelope.\n";
  if (reply.has_expected_gain()) {
    std::cout << "Without limits the policy would take " << NumberList(reply.preferred_action())
              << ", and expects to gain " << Number(reply.expected_gain())
              << " over the baseline.\n";
  }
  if (reply.below_floor()) {
    std::cout << "No action clears the floor. This one has the highest lower bound.\n";
  }
}

void AddAct(CLI::App& app, Session& session) {
  StoreCommand<v1::ActRequest> command(
      app, "act", "Choose an action for a state",
      {"qbound act slider --state 0.9,0", "qbound act line --state 0.5 --policy explore --floor -2",
       "qbound act rig --state 0.1,0 --baseline 1.5 --max-deviation 0.2",
       "qbound act oven --state 25 --parameters 40 --previous-action 0 --max-change 10"});
  v1::ActRequest& fields = *command.request;
  AddNumbers(command.flags, "--state", *fields.mutable_state(), "The state")->required();
  AddPolicy(command.flags, [&fields](v1::Policy policy) { fields.set_policy(policy); });
  AddNumbers(command.flags, "--baseline", *fields.mutable_baseline(),
             "The action of the plant's own controller");
  AddNumbers(command.flags, "--max-deviation", *fields.mutable_max_deviation(),
             "How far from it the answer may lie");
  AddNumbers(command.flags, "--previous-action", *fields.mutable_previous_action(),
             "The action that was applied last");
  AddNumbers(command.flags, "--max-change", *fields.mutable_max_change(),
             "How far from that the answer may lie");
  AddParametersAndVersion(command);
  AddNumber(
      command.flags, "--floor", [&fields](double floor) { fields.set_floor(floor); },
      "Only actions whose lower bound is at least this");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().Act(request));
    if (session.json()) return session.Print(response, "");
    Row headings;
    AppendReplyHeadings(headings, session.GetStore(request.store()).spec());
    Row row;
    AppendReply(row, response);
    Table table(headings);
    table.Add(row);
    std::cout << table.Text();
    PrintRemarks(response);
  });
}

void PrintValues(Session& session, const v1::EvaluateRequest& request) {
  const auto response = Must(session.client().Evaluate(request));
  if (session.json()) return session.Print(response, "");
  Row headings = PointHeadings(session.GetStore(request.store()).spec());
  const size_t axes = headings.size();
  AppendValueHeadings(headings);
  Table table(headings);
  for (int i = 0; i < response.values_size(); ++i) {
    Row row;
    AppendNumbers(row, request.points(i).state());
    AppendNumbers(row, request.points(i).action());
    row.resize(axes, "best");
    AppendValue(row, response.values(i));
    table.Add(std::move(row));
  }
  std::cout << table.Text() << "Guarantee: " << EnumWord(v1::Guarantee_Name(response.guarantee()))
            << "\n";
  PrintVersion(response.version());
}

void AddEvaluate(CLI::App& app, Session& session) {
  StoreCommand<v1::EvaluateRequest> command(
      app, "evaluate", "Show what is known of Q*(state, action), or of V*(state)",
      {"qbound evaluate line --state 0.5 --action -1", "qbound evaluate line --state 0.5",
       R"(echo '{"state":[0.5],"action":[1]}' | qbound evaluate line --points -)"});
  const auto points = std::make_shared<PointFlags>(command.flags);
  AddParametersAndVersion(command);
  command.OnRun([&session, points](auto& request) {
    points->ForEachBatch(*request.mutable_points(), [&] { PrintValues(session, request); });
  });
}

void AddAssess(CLI::App& app, Session& session) {
  StoreCommand<v1::AssessRequest> command(app, "assess",
                                          "Bound what another controller's action can lose",
                                          {"qbound assess line --state 0.5 --action 1"});
  AddNumbers(command.flags, "--state", *command.request->mutable_state(), "The state")->required();
  AddNumbers(command.flags, "--action", *command.request->mutable_action(), "The proposed action")
      ->required();
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().Assess(request));
    Table table({"value", absl::StrCat(LowerBound(response.value().lower()), " to ",
                                       UpperBound(response.value().upper()))});
    table.Add({"loses at least", LowerBound(response.least_regret())});
    table.Add({"loses at most", UpperBound(response.regret_bound())});
    table.Add({"verdict", response.suboptimal() ? "certainly suboptimal" : "may be optimal"});
    session.Print(response, table.Text());
  });
}

void AnswerLines(client::Controller& controller, client::Duration timeout) {
  Input input("-");
  for (v1::ControlRequest line; input.ReadLine(line);) {
    for (const v1::Transition& step : line.submit().transitions()) Must(controller.Record(step));
    if (!line.has_act()) continue;
    const client::Decision decision = controller.Act(line.act(), {}, timeout);
    const bool late = absl::IsDeadlineExceeded(decision.reply.status());
    std::cout << (late ? "{}\n" : JsonLine(Must(decision.reply))) << std::flush;
  }
}

void AddControl(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(
      app, "control", "Run a control loop through pipes, in lines of JSON",
      {R"(echo '{"act":{"state":[0.5]}}' | qbound control line)",
       R"(A later line reports a step too: {"submit":{"transitions":[{...}]},"act":{...}})",
       "Each act earns a line: its ActResponse, or {} if that misses the deadline."});
  const auto milliseconds = std::make_shared<int>(1000);
  command.flags.add_option("--deadline-ms", *milliseconds, "For each action")
      ->check(FromTo(1, 1e8))
      ->capture_default_str();
  command.OnRun([&session, milliseconds](auto& request) {
    session.GetStore(request.store());
    client::Controller controller(session.client(), request.store());
    try {
      AnswerLines(controller, std::chrono::milliseconds(*milliseconds));
    } catch (const std::runtime_error&) {
      Must(controller.Flush(session.timeout()));
      throw;
    }
    Must(controller.Flush(session.timeout()));
  });
}

}  // namespace

void AddPolicyCommands(CLI::App& app, Session& session) {
  app.group("Queries");
  for (const auto add : {AddAct, AddEvaluate, AddAssess, AddControl}) add(app, session);
}

}  // namespace qbound::command
