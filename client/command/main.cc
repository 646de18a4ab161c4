#include <grpc/support/log.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "client/command/session.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

int Run(int argc, char** argv) {
  CLI::App app("Talks to a qbound server, which learns controllers and certified value bounds.",
               "qbound");
  app.set_version_flag("--version", "qbound " QBOUND_VERSION);
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.footer(R"(Examples:
  qbound plant slider --from 0.9,0      train a built-in simulator and drive it
  qbound create rig --state x=-1:1 --action a=-1:1 --discount 0.9
  qbound submit rig steps.jsonl
  qbound act rig --state 0.5
  qbound act --help)");

  Session session(app);
  for (const auto add :
       {AddStoreCommands, AddLearningCommands, AddPolicyCommands, AddLogCommands, AddCsvCommands,
        AddVersionCommands, AddExportPolicyCommand, AddVerifyCommand, AddBackupCommands,
        AddShardCommands, AddPlantCommand, AddCompletionCommand}) {
    add(app, session);
  }
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the output");
  return 0;
}

}  // namespace
}  // namespace qbound::command

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  // A failure reaches the user once, as a status, and not again in gRPC's own log.
  gpr_set_log_function([](gpr_log_func_args*) {});
  try {
    return qbound::command::Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "qbound: " << qbound::command::PrintableLines(error.what());
    return 1;
  }
}
