#pragma once

#include <grpcpp/impl/service_type.h>

#include <list>
#include <set>

#include "server/rpc/calls.h"

namespace qbound {

// The methods of all services. It stands in for their generated classes, which parse a request
// before its token or its number of parts can be checked, and take one that they cannot parse for
// the end of its stream. Each `method` must be a literal.
class Routes : public grpc::Service {
 public:
  explicit Routes(Calls& calls) : calls_(calls) {}

  template <typename Request, typename Reply>
  void Unary(const char* method, Right needed,
             absl::Status (*handler)(Call&, const Request&, Reply&)) {
    AddUnary(method, needed, Request::default_instance(), Reply::default_instance(),
             [handler](Call& call, const Message& request, Message& reply) {
               return handler(call, static_cast<const Request&>(request),
                              static_cast<Reply&>(reply));
             });
  }

  // On the store that the request names, once that is ready.
  template <typename Request, typename Reply>
  void Unary(const char* method, Right needed,
             absl::Status (*handler)(Call&, Store&, const Request&, Reply&)) {
    AddUnary(method, needed, Request::default_instance(), Reply::default_instance(),
             [handler](Call& call, const Message& message, Message& reply) {
               const auto& request = static_cast<const Request&>(message);
               QB_ASSIGN_OR_RETURN(const auto store, call.store(request.store()));
               return handler(call, *store, request, static_cast<Reply&>(reply));
             });
  }

  // The handler reads and writes through its call.
  template <typename Request>
  void Stream(const char* method, Right needed, const std::function<absl::Status(Call&)>& handler) {
    AddStream(method, needed, Request::default_instance(), handler);
  }

  // One request, and many replies.
  template <typename Request>
  void Download(const char* method, Right needed, absl::Status (*handler)(Call&, const Request&)) {
    Stream<Request>(method, needed, [handler](Call& call) {
      Request request;
      return call.Read(request) ? handler(call, request)
                                : absl::InvalidArgumentError("request: is missing");
    });
  }

  // Their full names.
  const std::set<std::string>& services() const { return services_; }

 private:
  void AddUnary(const char* method, Right needed, const Message& request_type,
                const Message& reply_type,
                std::function<absl::Status(Call&, const Message&, Message&)> handler);
  void AddStream(const char* method, Right needed, const Message& request_type,
                 std::function<absl::Status(Call&)> handler);
  const char* PathOf(const char* method, const Message& request_type);

  Calls& calls_;
  std::set<std::string> services_;
  std::list<std::string> paths_;  // gRPC keeps pointers to them
};

void AddStoreRoutes(Routes& routes);
void AddLearningRoutes(Routes& routes);
void AddPolicyRoutes(Routes& routes);
void AddModelRoutes(Routes& routes);
void AddVersionRoutes(Routes& routes);
void AddLogRoutes(Routes& routes);
void AddBackupRoutes(Routes& routes);
void AddShardRoutes(Routes& routes);
void AddHealthRoutes(Routes& routes);
void AddReflectionRoutes(Routes& routes);

// Puts the status of a store that a call has made into its reply.
template <typename Reply>
absl::Status Describe(const absl::StatusOr<std::shared_ptr<Store>>& store, Reply& reply) {
  if (store.ok()) *reply.mutable_store() = (*store)->Describe(true);
  return store.status();
}

// The same for a store that it has changed.
template <typename Reply>
absl::Status Describe(const absl::Status& change, const Store& store, Reply& reply) {
  if (change.ok()) *reply.mutable_store() = store.Describe(true);
  return change;
}

}  // namespace qbound
