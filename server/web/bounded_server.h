#pragma once

#include <httplib.h>

#include "server/rpc/credentials.h"

namespace qbound {

// The library's server reads headers of any size for any time. This one takes one request a
// connection, of 16 KiB and 3 seconds at most, and answers it whole and uncompressed.
class BoundedServer : public httplib::Server {
 public:
  static constexpr int kThreads = 16;

  BoundedServer();

  absl::Status Encrypt(const CredentialFiles& files);
  // The port, or -1. Port 0 takes a free one.
  int Bind(const std::string& host, int port);

 private:
  bool process_and_close_socket(socket_t socket) override;

  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_{nullptr, SSL_CTX_free};
};

}  // namespace qbound
