// The subcommands of ModelService.
#pragma once

#include "client/command/session.h"

namespace qbound::command {

void PrintDiagnosis(Session& session, const v1::Store& store);

void AddDiagnose(CLI::App& app, Session& session);
void AddPredict(CLI::App& app, Session& session);

}  // namespace qbound::command
