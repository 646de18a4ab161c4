// The subcommands of LearningService.
#include <cmath>
#include <deque>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/command/csv/csv.h"
#include "client/command/session.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/input.h"
#include "client/command/terminal/progress.h"
#include "client/command/terminal/text.h"
#include "client/writer.h"

namespace qbound::command {
namespace {

constexpr int kLinesPerBatch = 100'000;

bool ReadTransition(Input& input, v1::Transition& transition) {
  if (!input.ReadLine(transition)) return false;
  const absl::Status status = client::CheckNumbers(transition);
  if (status.ok()) return true;
  throw std::runtime_error(
      absl::StrCat(input.name(), ", line ", input.line(), ": ", status.message()));
}

// The server names a bad transition by its index in the batch, whose lines start with `lines`.
void MustStore(const absl::Status& status, const Input& input, const std::deque<size_t>& lines) {
  absl::string_view problem = status.message();
  size_t index = 0;
  if (absl::ConsumePrefix(&problem, "transitions[") &&
      absl::SimpleAtoi(problem.substr(0, problem.find(']')), &index) && index < lines.size()) {
    problem = absl::StripPrefix(problem.substr(problem.find(']') + 1), ".");
    throw std::runtime_error(absl::StrCat(input.name(), ", line ", lines[index], ": ", problem));
  }
  Must(status);
}

// The batches depend on the file alone, so that under one client id it counts once.
void SubmitBatches(Session& session, Input& input, v1::SubmitRequest& request, size_t& stored) {
  do {
    std::deque<size_t> lines;
    request.clear_transitions();
    v1::Transition transition;
    while (request.transitions_size() < kLinesPerBatch && ReadTransition(input, transition)) {
      request.add_transitions()->Swap(&transition);
      lines.push_back(input.line());
    }
    if (request.transitions().empty()) return;
    if (!request.client_id().empty()) request.set_sequence(request.sequence() + 1);
    MustStore(session.client().Submit(request).status(), input, lines);
    stored += request.transitions_size();
  } while (request.transitions_size() == kLinesPerBatch);
}

void SubmitAsItComes(Session& session, Input& input, const v1::SubmitRequest& request,
                     size_t& stored) {
  client::Writer writer(session.client(), request.store(), {.client_id = request.client_id()});
  std::deque<size_t> lines;  // of the transitions that are not yet on disk
  const auto check = [&](const absl::Status& status) {
    for (const size_t pending = writer.pending(); lines.size() > pending; ++stored)
      lines.pop_front();
    MustStore(status, input, lines);
  };
  const auto flush = [&] { check(writer.Flush(session.timeout())); };
  try {
    for (v1::Transition transition; ReadTransition(input, transition);) {
      const absl::Status status = writer.Write(std::move(transition), session.timeout());
      if (status.ok()) lines.push_back(input.line());
      check(status);
    }
  } catch (const std::runtime_error&) {
    flush();
    throw;
  }
  flush();
}

void AddSubmit(CLI::App& app, Session& session) {
  StoreCommand<v1::SubmitRequest> command(
      app, "submit", "Store transitions, given as one JSON object a line",
      {R"(echo '{"state":[0.5],"action":[-1],"reward":-0.4,"next_state":[0.4]}' | qbound submit line)",
       "qbound submit rig monday.jsonl --client-id monday", "logger | qbound submit rig --stream"});
  const auto path = std::make_shared<std::string>("-");
  command.flags.add_option("file", *path, "Default: standard input");
  command.flags.add_option("--client-id", *command.request->mutable_client_id(),
                           "Names the source. A file sent twice under one name counts once");
  const CLI::Option* stream =
      command.flags.add_flag("--stream")
          ->description("Send each line as it comes, through restarts of the server");
  command.OnRun([&session, path, stream](auto& request) {
    Input input(*path);
    session.GetStore(request.store());  // a wrong name should fail before any input is consumed
    size_t stored = 0;
    try {
      *stream ? SubmitAsItComes(session, input, request, stored)
              : SubmitBatches(session, input, request, stored);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          absl::StrCat(error.what(), "\nTransitions acknowledged before that: ", stored, "."));
    }
    v1::SubmitResponse response;
    response.set_transitions(session.GetStore(request.store()).transitions());
    session.Print(response, absl::StrCat("Submitted ", stored, ". The store holds ",
                                         response.transitions(), ".\n"));
  });
}

void AddSettle(CLI::App& app, Session& session) {
  StoreCommand<v1::SettleRequest> command(
      app, "settle", "Wait until all that was submitted has been learned", {"qbound settle rig"});
  command.OnRun([&session](auto& request) {
    v1::GetStoreResponse response;
    *response.mutable_store() = SettleWithProgress(session, request.store());
    session.Print(response, Describe(response.store()));
  });
}

void AddSuggest(CLI::App& app, Session& session) {
  StoreCommand<v1::SuggestRequest> command(
      app, "suggest", "List the states and actions to simulate next",
      {"qbound suggest line --count 20", "qbound suggest pendulum --starts :,-1:1 --json"});
  command.request->set_count(10);
  command.flags.add_option_function<uint32_t>(
      "--count", [request = command.request](uint32_t count) { request->set_count(count); },
      "How many, up to 100,000. Default 10");
  AddStarts(command.flags, *command.request->mutable_starts());
  const CLI::Option* as_csv =
      AddCsvFlag(command.flags, "As CSV. Add the columns next_NAME and reward, and import it");
  command.OnRun([&session, as_csv](auto& request) {
    const auto response = Must(session.client().Suggest(request));
    if (session.json()) return session.Print(response, "");
    const v1::Spec spec = session.GetStore(request.store()).spec();
    if (*as_csv) return PrintPointsAsCsv(spec, response.points());
    Table table(PointHeadings(spec));
    for (const v1::Point& point : response.points()) {
      Row row;
      AppendNumbers(row, point.state());
      AppendNumbers(row, point.action());
      table.Add(std::move(row));
    }
    std::cout << table.Text();
  });
}

void AddSuggestSlopes(CLI::App& app, Session& session) {
  StoreCommand<v1::SuggestSlopesRequest> command(
      app, "suggest-slopes", "Propose plant slopes and noise from the log. Changes nothing",
      {"qbound suggest-slopes rig > proposal.json", "qbound update rig --spec proposal.json"});
  AddNumber(
      command.flags, "--margin",
      [request = command.request](double margin) { request->set_margin(margin); },
      "Widen each range by this share of its size. Default 0.25");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().SuggestSlopes(request));
    session.Print(response, JsonDocument(response.spec()));
    if (session.json()) return;
    std::cerr << "Nothing has changed. Review this proposal, then adopt it with qbound update "
              << request.store() << " --spec FILE.\n";
    for (const std::string& caveat : response.caveats())
      std::cerr << "- " << PrintableLines(caveat);
  });
}

void AddForecast(CLI::App& app, Session& session) {
  StoreCommand<v1::ForecastRequest> command(
      app, "forecast", "Estimate how many more transitions a width will take",
      {"qbound forecast line --width 0.2", "qbound forecast pendulum --width 7 --starts :,-1:1"});
  AddNumber(
      command.flags, "--width",
      [request = command.request](double width) { request->set_width(width); },
      "The wanted mean width")
      ->required();
  AddStarts(command.flags, *command.request->mutable_starts());
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().Forecast(request));
    const auto about = [](double count) { return "about " + Number(std::ceil(count)); };
    Table table({"width now", Number(response.width())});
    table.Add({"more transitions", response.has_more_transitions()
                                       ? about(response.more_transitions()) + ", if suggested"
                                       : "unknown: too few data, or the noise forbids that width"});
    if (response.has_thesis_bound()) {
      table.Add({"total by Bijl's bound (11-2-22)", about(response.thesis_bound())});
      table.Add({"total by his estimate (11-2-27)", about(response.thesis_estimate())});
    }
    session.Print(response, table.Text());
  });
}

}  // namespace

void AddLearningCommands(CLI::App& app, Session& session) {
  app.group("Learning");
  for (const auto add : {AddSubmit, AddSettle, AddSuggest, AddSuggestSlopes, AddForecast}) {
    add(app, session);
  }
}

}  // namespace qbound::command
