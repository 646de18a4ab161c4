#include "grpc/health/v1/health.pb.h"
#include "server/rpc/routes.h"

namespace qbound {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse::ServingStatus HealthOf(const std::string& service, const Call& call) {
  if (!service.empty() &&
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(service) == nullptr) {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return call.server_ready() ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

absl::Status OnCheck(Call& call, const HealthCheckRequest& request, HealthCheckResponse& reply) {
  reply.set_status(HealthOf(request.service(), call));
  return reply.status() == HealthCheckResponse::SERVICE_UNKNOWN
             ? absl::NotFoundError("service: the server has no such service")
             : absl::OkStatus();
}

absl::Status OnWatch(Call& call, const HealthCheckRequest& request) {
  HealthCheckResponse told;
  for (bool last = false; !last; std::this_thread::sleep_for(kCancellationPoll)) {
    last = call.cancelled()();
    const auto health = HealthOf(request.service(), call);
    if (health == told.status()) continue;
    told.set_status(health);
    call.Write(told);
  }
  return absl::OkStatus();
}

}  // namespace

// They need no token: probes cannot send one, and they tell nothing about any store.
void AddHealthRoutes(Routes& routes) {
  routes.Unary("Check", Right::kNone, OnCheck);
  routes.Download("Watch", Right::kNone, OnWatch);
}

}  // namespace qbound
