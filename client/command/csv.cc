#include "client/command/session.h"

namespace qbound::command {

void AddCsvCommands(CLI::App&, Session&) {}

}  // namespace qbound::command
