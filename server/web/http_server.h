#pragma once

#include <memory>
#include <thread>

#include "server/rpc/calls.h"
#include "server/rpc/endpoint.h"

namespace qbound {

class BoundedServer;

// Serves the page, /metrics, /healthz and /readyz, under the same TLS and tokens as gRPC.
class HttpServer {
 public:
  // `registry`, `calls` and `credentials` must outlive the server. Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Endpoint& endpoint,
                                                           Registry& registry, Calls& calls,
                                                           const CredentialFiles& files,
                                                           const Credentials& credentials);
  ~HttpServer();

  int port() const { return port_; }

 private:
  HttpServer();

  std::unique_ptr<BoundedServer> server_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace qbound
