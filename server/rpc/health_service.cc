#include "grpc/health/v1/health.grpc.pb.h"
#include "server/rpc/services.h"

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

// Needs no token: probes cannot send one, and it tells nothing about any store.
class HealthHandlers final : public Handlers<grpc::health::v1::Health> {
 public:
  using Handlers::Handlers;

  grpc::Status Check(grpc::ServerContext* context, const HealthCheckRequest* request,
                     HealthCheckResponse* reply) override {
    return calls_.Unary(context, "Check", Right::kNone, [&](Call& call) {
      reply->set_status(HealthOf(request->service(), call));
      return reply->status() == HealthCheckResponse::SERVICE_UNKNOWN
                 ? absl::NotFoundError("service: the server has no such service")
                 : absl::OkStatus();
    });
  }

  grpc::Status Watch(grpc::ServerContext* context, const HealthCheckRequest* request,
                     grpc::ServerWriter<HealthCheckResponse>* stream) override {
    return calls_.Stream(context, "Watch", Right::kNone, [&](Call& call) {
      HealthCheckResponse told;
      for (bool last = false; !last; std::this_thread::sleep_for(kCancellationPoll)) {
        last = call.cancelled()();
        const auto health = HealthOf(request->service(), call);
        if (health == told.status()) continue;
        told.set_status(health);
        call.Write(*stream, told);
      }
      return absl::OkStatus();
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHealthService(Calls& calls) {
  return std::make_unique<HealthHandlers>(calls);
}

}  // namespace qbound
