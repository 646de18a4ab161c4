#include "client/command/session.h"

namespace qbound::command {

void AddVerifyCommand(CLI::App&, Session&) {}

}  // namespace qbound::command
