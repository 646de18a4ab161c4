#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "server/rpc/calls.h"

// The handlers of each service. `calls` must outlive them.

namespace qbound {

std::unique_ptr<grpc::Service> MakeStoreService(Calls& calls);
std::unique_ptr<grpc::Service> MakeLearningService(Calls& calls);
std::unique_ptr<grpc::Service> MakePolicyService(Calls& calls);
std::unique_ptr<grpc::Service> MakeLogService(Calls& calls);
std::unique_ptr<grpc::Service> MakeSnapshotService(Calls& calls);
std::unique_ptr<grpc::Service> MakeBackupService(Calls& calls);
std::unique_ptr<grpc::Service> MakeHealthService(Calls& calls);
std::unique_ptr<grpc::Service> MakeReflectionService(Calls& calls);

// A generated service, with access to what all handlers share.
template <typename Generated>
class Handlers : public Generated::Service {
 public:
  explicit Handlers(Calls& calls) : calls_(calls) {}

 protected:
  // A unary call on the store that the request names.
  template <typename Request>
  grpc::Status OnStore(grpc::ServerContext* context, const char* method, Right needed,
                       const Request* request,
                       absl::FunctionRef<absl::Status(Store&, Call&)> handler) {
    return calls_.Unary(context, method, needed, [&](Call& call) {
      QB_ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, call.store(request->store()));
      return handler(*store, call);
    });
  }

  Calls& calls_;
};

// Puts the status of a store that a call has made into its reply.
template <typename Reply>
absl::Status Describe(const absl::StatusOr<std::shared_ptr<Store>>& store, Reply* reply) {
  if (store.ok()) *reply->mutable_store() = (*store)->Describe(true);
  return store.status();
}

// The same for a store that it has changed.
template <typename Reply>
absl::Status Describe(const absl::Status& change, const Store& store, Reply* reply) {
  if (change.ok()) *reply->mutable_store() = store.Describe(true);
  return change;
}

}  // namespace qbound
