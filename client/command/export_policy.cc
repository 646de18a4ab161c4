#include "client/command/session.h"

namespace qbound::command {

void AddExportPolicyCommand(CLI::App&, Session&) {}

}  // namespace qbound::command
