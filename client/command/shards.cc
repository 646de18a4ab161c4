#include "client/command/session.h"

namespace qbound::command {

void AddShardCommands(CLI::App&, Session&) {}

}  // namespace qbound::command
