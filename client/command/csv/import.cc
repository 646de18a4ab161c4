#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/command/csv/csv.h"
#include "client/command/csv/import_report.h"
#include "client/command/learning/model.h"
#include "client/command/stores/spec_flags.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/progress.h"
#include "client/csv/upload.h"

namespace qbound::command {
namespace {

struct ImportJob {
  explicit ImportJob(CLI::App& app) : spec_flags(app) {
    request.amend = [this](v1::Spec spec) { return spec_flags.ApplyTo(std::move(spec)); };
  }

  SpecFlags spec_flags;
  csv::Request request;
  bool dry_run = false;
  bool no_wait = false;
};

// A flag that takes a list with commas, and may be repeated.
CLI::Option* AddColumnList(CLI::App& app, const std::string& flag, const std::string& help,
                           const std::function<void(const std::string&)>& add) {
  const auto split = [add](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      std::vector<std::string> items;
      for (const absl::string_view part : absl::StrSplit(text, ',')) {
        double value = 0;
        if (!items.empty() && absl::StrContains(items.back(), '=') &&
            absl::SimpleAtod(part, &value)) {
          absl::StrAppend(&items.back(), ",", part);  // as in gear=1,2,3
        } else {
          items.emplace_back(absl::StripAsciiWhitespace(part));
        }
      }
      for (const std::string& item : items) add(item);
    }
  };
  return app.add_option_function<std::vector<std::string>>(flag, split, help)
      ->type_name("COLUMN,...")
      ->allow_extra_args(false);
}

void AddColumnFlags(CLI::App& app, csv::Request& request) {
  for (const char* flag : {"--state", "--action", "--reward"})
    app.remove_option(app.get_option(flag));
  app.option_defaults()->group("Columns");
  AddColumnList(app, "--state",
                "The state, each as NAME or as an axis of create. Default: the store's",
                [&](auto& text) { *request.axes.add_state() = ParseAxis("--state", text); });
  AddColumnList(app, "--action", "The action, likewise",
                [&](auto& text) { *request.axes.add_action() = ParseAxis("--action", text); });
  app.add_option("--reward", request.reward, "A column, or an expression such as '-abs(T1-40)'");
  AddColumnList(app, "--angle", "States to wrap: in radians, by their unit, or as NAME=360",
                [&](const std::string& text) {
                  const std::vector<std::string> parts =
                      absl::StrSplit(text, absl::MaxSplits('=', 1));
                  const double turn = parts.size() > 1 ? ParseNumber("--angle", parts[1]) : 0;
                  request.angles.emplace_back(parts[0], std::abs(turn));
                });
  csv::Columns& columns = request.columns;
  AddColumnList(app, "--next-state",
                "Makes each row a whole transition. Default: next_NAME, if there",
                [&](auto& text) { columns.next_state.push_back(text); });
  const auto role = [&](const char* flag, std::string& column, const char* help) {
    app.add_option(flag, column, help)->type_name("COLUMN|none");
  };
  role("--time", columns.time, "Numbers, times of day or dates");
  role("--episode", columns.episode, "Changes where another episode starts");
  role("--terminated", columns.terminated, "1 where an episode has ended for good");
  role("--truncated", columns.truncated, "1 in the last row of an episode that was cut short");
  role("--duration", columns.duration, "Seconds that a whole transition took");
}

void AddFormFlags(CLI::App& app, csv::RowOptions& options) {
  app.option_defaults()->group("Reading");
  AddColumnList(app, "--columns", "The names of all columns, for a file without a header",
                [&](auto& text) { options.form.headings.push_back(text); });
  app.add_option_function<std::string>(
         "--decimal", [&](auto& word) { options.form.decimal = word == "comma" ? ',' : '.'; },
         "The decimal mark, where the numbers leave it open")
      ->type_name("")
      ->check(CLI::IsMember({"point", "comma"}));
  app.add_option_function<std::string>(
         "--time-unit", [&](auto& word) { options.time_unit = csv::SecondsIn(word); },
         "Default: as the header says, or seconds")
      ->type_name("")
      ->check(CLI::IsMember({"ns", "us", "ms", "s", "min", "h", "d"}));
  app.add_option("--max-gap", options.max_gap,
                 "Never join rows further apart. Default: 1.9 usual steps")
      ->type_name("SECONDS")
      ->check(FromTo(1e-9, 1e9));
  app.add_flag("--skip-missing", options.skip_missing, "Take a row with a missing value for a gap");
}

std::optional<v1::Store> FindStore(Session& session, const std::string& name, bool dry_run) {
  v1::GetStoreRequest request;
  request.set_store(name);
  const auto reply = session.client().GetStore(request);
  if (absl::IsNotFound(reply.status())) return std::nullopt;
  if (!dry_run || !absl::IsUnavailable(reply.status())) return Must(reply).store();
  std::cerr << "No server answers, so this is shown as for a new store.\n";
  return std::nullopt;
}

// Runs a pass over the files under a progress bar. Small files are read before one would show.
template <typename Pass>
auto WithBar(Session& session, const std::string& label, Pass pass) {
  Progress progress(session, label);
  bool shown = false;
  auto result = pass([&](double share) {
    progress.Show(0.999 * share, "");
    shown = true;
  });
  if (shown) progress.Show(1, "");
  return result;
}

void CarryOut(Session& session, const std::string& name, const ImportJob& job,
              const std::optional<v1::Store>& existing, const csv::Plan& plan) {
  const auto contents = WithBar(session, "checking ", [&](const csv::OnProgress& on_progress) {
    return Inspect(plan, existing ? csv::AskForParts(session.client(), name) : csv::KnownParts(),
                   on_progress);
  });
  const auto say = [&](const std::string& text) {
    std::cout << (session.json() ? "" : text) << std::flush;
  };
  say(DescribeImport(plan, contents) + (existing ? "" : "\n" + DescribeChosenSpec(plan.spec)));
  if (job.dry_run) {
    return session.Print(plan.spec, "\n" + FirstTransitions(plan.spec, contents[0]) +
                                        "\nThis was a dry run: nothing is stored.\n");
  }
  if (!existing) {
    v1::CreateStoreRequest request;
    request.set_store(name);
    *request.mutable_spec() = plan.spec;
    Must(session.client().CreateStore(request));
  }
  const uint64_t total = WithBar(session, "storing  ", [&](const csv::OnProgress& on_progress) {
    return Upload(plan, contents, session.client(), name, on_progress);
  });
  const uint64_t added = total - (existing ? existing->transitions() : 0);
  say(absl::StrCat("\n", existing ? "The store " : "The new store ", name, " holds ", total,
                   " transitions",
                   !existing    ? ""
                   : added == 0 ? ", as before: these were imported already"
                                : absl::StrCat(", ", added, " more"),
                   ".\n"));
  v1::GetStoreResponse response;
  *response.mutable_store() =
      job.no_wait ? session.GetStore(name) : SettleWithProgress(session, name);
  session.Print(response, response.store().has_refutation() ? Describe(response.store()) : "");
  if (job.no_wait) return;
  say("\n");
  PrintDiagnosis(session, response.store());
}

void RunImport(Session& session, const std::string& name, const ImportJob& job) {
  const std::optional<v1::Store> existing = FindStore(session, name, job.dry_run);
  const csv::Plan plan = WithBar(session, "surveying", [&](const csv::OnProgress& on_progress) {
    return MakePlan(job.request, existing ? std::optional(existing->spec()) : std::nullopt,
                    on_progress);
  });
  CarryOut(session, name, job, existing, plan);
  for (const std::string& warning : plan.warnings) {
    (session.json() ? std::cerr : std::cout) << "WARNING: " << warning << "\n";
  }
}

}  // namespace

void AddImport(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(
      app, "import", "Turn logs in CSV into transitions, creating the store if need be",
      {"qbound import rig *.csv --state T1 --action Q1 --time Time --reward='-abs(T1-40)'",
       "qbound import arm run.csv --state angle,rate --angle angle --action volts=-5:5 \\",
       "    --reward gain --period 0.05 --dry-run",
       "qbound import rig tuesday.csv   the store's axes name the columns"});
  CLI::App& flags = command.flags;
  flags.option_defaults()->group("The spec of a new store");
  const auto job = std::make_shared<ImportJob>(flags);
  AddColumnFlags(flags, job->request);
  AddFormFlags(flags, job->request.options);
  flags.option_defaults()->group("Options");
  flags.add_option("files", job->request.files, "The logs")->type_name("FILE")->required();
  flags.add_flag("--dry-run", job->dry_run, "Show what was understood, and store nothing");
  flags.add_flag("--no-wait", job->no_wait, "Do not await the learners and the report");
  command.OnRun([&session, job](auto& request) { RunImport(session, request.store(), *job); });
}

}  // namespace qbound::command
