#include "tests/faults/rig.h"

#include <sys/wait.h>

namespace qbound::testing {

Outcome RunCommand(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write their own commands
  FILE* pipe = popen(("timeout 60 " + command + " 2>&1").c_str(), "re");
  if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  const int status = pclose(pipe);
  return {WEXITSTATUS(status), output};
}

int HttpPort(const ServerProcess& server) {
  const std::string log = server.Log();
  const std::string lead = R"("serving http","address":"127.0.0.1:)";
  return std::stoi(log.substr(log.rfind(lead) + lead.size()));
}

double Metric(const ServerProcess& server, const std::string& series) {
  const httplib::Result page = httplib::Client("127.0.0.1", HttpPort(server)).Get("/metrics");
  const size_t place = page ? page->body.find("\n" + series + " ") : std::string::npos;
  return place == std::string::npos ? NAN : std::stod(page->body.substr(place + series.size() + 2));
}

LineAudit Audit(const Peer& peer, const std::string& store) {
  LineAudit audit;
  const auto stream = peer.Send(About<v1::ReadTransitionsRequest>(store));
  for (v1::ReadTransitionsResponse batch; stream->Read(batch);) audit(batch);
  Must(stream->Finish());
  return audit;
}

::testing::AssertionResult Sound(const Peer& peer, const std::string& store) {
  const v1::EvaluateRequest request = LinePoints(store);
  return ContainsLineValues(request, Must(peer.Ask<v1::EvaluateResponse>(request)));
}

v1::ControlRequest ControlStep(const std::string& store, const std::string& client,
                               uint64_t sequence) {
  v1::ControlRequest request;
  *request.mutable_submit() = LineBatch(store, client, sequence);
  request.mutable_act()->set_store(store);
  request.mutable_act()->add_state(0);
  request.mutable_act()->set_policy(v1::POLICY_EXPLORE);
  return request;
}

}  // namespace qbound::testing
