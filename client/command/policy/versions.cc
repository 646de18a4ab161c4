// The subcommands that pin, compare and change the live policy.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/command/session.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

std::string VersionText(const v1::Version& version) {
  return version.name().empty() || version.name() == version.id()
             ? version.id()
             : absl::StrCat(version.name(), " (", version.id(), ")");
}

std::string LiveText(const v1::Version& live) {
  if (live.name().empty()) return "The live policy follows the latest version.\n";
  return "The live policy is " + VersionText(live) + ".\n";
}

void AddPin(CLI::App& app, Session& session) {
  StoreCommand<v1::PinVersionRequest> command(
      app, "pin", "Keep the latest version. If it is live, it stays so while learning goes on",
      {"qbound pin rig monday"});
  command.flags.add_option("name", *command.request->mutable_name(), "Default: the version's id");
  command.flags
      .add_option("--version", *command.request->mutable_version(),
                  "Fail unless the latest still has this id")
      ->type_name("ID");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().PinVersion(request));
    session.Print(response,
                  absl::StrCat("Pinned ", VersionText(response.version()),
                               response.version().live() ? ". It is live.\n"
                                                         : ". Promote it to make it live.\n"));
  });
}

void AddVersions(CLI::App& app, Session& session) {
  StoreCommand<v1::ListVersionsRequest> command(
      app, "versions", "List the pins and the latest version", {"qbound versions rig"});
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().ListVersions(request));
    Table table({"ID", "PIN", "PINNED", "TRANSITIONS", "GUARANTEE", "MEMORY", "NOTES"});
    for (const v1::Version& it : response.versions()) {
      Row notes;
      if (it.live()) notes.emplace_back("live");
      if (it.latest()) notes.emplace_back("latest");
      if (it.spec_changed()) notes.emplace_back("under an earlier spec");
      if (!it.problem().empty()) notes.push_back(it.problem());
      const bool pinned = !it.name().empty();
      table.Add({it.id(), pinned ? it.name() : "-", pinned ? TimeText(it.pinned()) : "-",
                 absl::StrCat(it.transitions()), EnumWord(v1::Guarantee_Name(it.guarantee())),
                 pinned ? Bytes(it.memory_bytes()) : "-", absl::StrJoin(notes, ", ")});
    }
    session.Print(response, table.Text());
  });
}

std::string ComparisonText(const v1::CompareVersionsResponse& it) {
  Table table({"base", it.base()});
  table.Add({"candidate", it.candidate()});
  table.Add({"actions differ",
             absl::StrCat("at ", it.differing(), " of ", it.states(), " recent states")});
  table.Add({"mean difference", NumberList(it.mean_difference())});
  table.Add({"largest difference", NumberList(it.max_difference())});
  table.Add({"mean gain", Number(it.mean_gain())});
  table.Add({"least gain",
             absl::StrCat(Number(it.least_gain()), " at ", NumberList(it.least_gain_state()))});
  if (it.has_certainly_better()) {
    table.Add({"certainly", absl::StrCat("better at ", it.certainly_better(), ", worse at ",
                                         it.certainly_worse())});
  }
  return table.Text() +
         "\nGains are the latest estimate's, which favours itself. For evidence, use qbound "
         "verify.\n";
}

void AddCompare(CLI::App& app, Session& session) {
  StoreCommand<v1::CompareVersionsRequest> command(
      app, "compare", "Show how a candidate differs from the live version",
      {"qbound compare rig", "qbound compare rig tuesday --base monday"});
  v1::CompareVersionsRequest& fields = *command.request;
  command.flags.add_option("candidate", *fields.mutable_candidate(), "Default: the latest");
  command.flags.add_option("--base", *fields.mutable_base(), "In place of the live version")
      ->type_name("NAME");
  AddNumbers(command.flags, "--parameters", *fields.mutable_parameters(),
             "Of the reward. Default: the middle of their ranges");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().CompareVersions(request));
    session.Print(response, ComparisonText(response));
  });
}

void AddPromote(CLI::App& app, Session& session) {
  StoreCommand<v1::PromoteVersionRequest> command(
      app, "promote", "Make a version live",
      {"qbound promote rig tuesday", "qbound promote rig latest"});
  command.flags
      .add_option("version", *command.request->mutable_version(),
                  "A pin, or latest, which is then pinned")
      ->required();
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().PromoteVersion(request));
    session.Print(response, LiveText(response.live()));
  });
}

void AddRollBack(CLI::App& app, Session& session) {
  StoreCommand<v1::RollBackVersionRequest> command(
      app, "rollback", "Make the pin live that was so before", {"qbound rollback rig"});
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().RollBackVersion(request));
    session.Print(response, LiveText(response.live()));
  });
}

void AddUnpin(CLI::App& app, Session& session) {
  StoreCommand<v1::UnpinVersionRequest> command(
      app, "unpin", "Delete a pin, or let the live policy follow the latest version again",
      {"qbound unpin rig monday", "qbound unpin rig --follow-latest"});
  // Two spellings, so that a forgotten name does not set the live policy loose.
  CLI::App& what = *command.flags.add_option_group("What");
  what.add_option("pin", *command.request->mutable_version(), "Delete this one, which is not live")
      ->check([](const std::string& name) { return name.empty() ? "is empty" : ""; });
  what.add_flag("--follow-latest")->description("Keep the pins, but make none of them live");
  what.require_option(1);
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().UnpinVersion(request));
    session.Print(response, LiveText(response.live()));
  });
}

}  // namespace

void AddVersionCommands(CLI::App& app, Session& session) {
  app.group("Versions");
  for (const auto add : {AddPin, AddVersions, AddCompare, AddPromote, AddRollBack, AddUnpin}) {
    add(app, session);
  }
}

}  // namespace qbound::command
