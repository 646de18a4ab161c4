#include "client/verification.h"

#include "client/link.h"
#include "qbound/v1/verify.grpc.pb.h"

namespace qbound::client {

absl::StatusOr<v1::Evidence> Verify(const Client& client, v1::Trial trial,
                                    const Simulator& simulator, const OwnController& controller) {
  if (!controller) trial.clear_controller();
  if (controller && trial.controller().empty()) trial.set_controller("the caller's");
  v1::VerifyService::Stub stub(client.connection().channel());
  Link<v1::VerifyRequest, v1::VerifyResponse> link(
      client.connection(), [&stub](grpc::ClientContext* context) { return stub.Verify(context); });
  v1::VerifyRequest request;
  *request.mutable_trial() = std::move(trial);
  for (bool first = true;;) {
    link.Send(request);
    v1::VerifyResponse reply;
    if (absl::Status status = link.Receive(reply); !status.ok()) return status;
    if (reply.has_evidence()) return std::move(*reply.mutable_evidence());
    request.clear_trial();
    if (reply.has_reset()) {
      *request.mutable_observation() = simulator.reset(reply.reset());
    } else {
      const auto& seen = request.observation().state();
      std::vector<double> action(reply.step().action().begin(), reply.step().action().end());
      if (controller) action = controller({seen.data(), static_cast<size_t>(seen.size())}, first);
      request.mutable_action()->Assign(action.begin(), action.end());
      *request.mutable_observation() = simulator.step(action);
    }
    first = reply.has_reset();
  }
}

}  // namespace qbound::client
