#include "client/command/session.h"

namespace qbound::command {

void AddVersionCommands(CLI::App&, Session&) {}

}  // namespace qbound::command
