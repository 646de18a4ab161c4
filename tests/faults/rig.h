// What the tests of the real server share.
#pragma once

#include <httplib.h>

#include "tests/faults/peer.h"
#include "tests/store/line.h"
#include "tests/support/server_process.h"

namespace qbound::testing {

using Code = absl::StatusCode;
using ::testing::HasSubstr;

struct Outcome {
  int code;
  std::string output;
};

// Runs a command to its end, or for a minute.
Outcome RunCommand(const std::string& command);
inline Outcome RunServer(const std::string& flags) {
  return RunCommand(QBOUND_BIN_DIR "/qbound-server " + flags);
}

// Of a server that was started with --http.
int HttpPort(const ServerProcess& server);
// One series, such as `qbound_store_refuted{store="s"}`. NaN if it is absent.
double Metric(const ServerProcess& server, const std::string& series);

LineAudit Audit(const Peer& peer, const std::string& store);
::testing::AssertionResult Sound(const Peer& peer, const std::string& store);

// Reports that batch of the client, and asks for an action.
v1::ControlRequest ControlStep(const std::string& store, const std::string& client,
                               uint64_t sequence);

}  // namespace qbound::testing
