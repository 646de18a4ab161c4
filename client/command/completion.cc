#include "client/command/session.h"

namespace qbound::command {

void AddCompletionCommand(CLI::App&, Session&) {}

}  // namespace qbound::command
