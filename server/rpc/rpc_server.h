#pragma once

#include <grpcpp/server.h>

#include "server/rpc/routes.h"

namespace qbound {

// The gRPC listener, with all of the services.
class RpcServer {
 public:
  // The arguments must outlive the server. Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const std::string& address, Calls& calls,
                                                          const Credentials& credentials,
                                                          const CallLimits& limits);

  int port() const { return port_; }

  // Lets calls end by themselves for a moment, then cancels them, and waits for their handlers.
  void Stop();

 private:
  explicit RpcServer(Calls& calls) : routes_(calls) {}

  Routes routes_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace qbound
