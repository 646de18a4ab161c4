// How to reach a server, and what all calls to it have in common.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace qbound::client {

using Duration = std::chrono::nanoseconds;

// The pause before another try after a failure.
inline constexpr Duration kRetryPause = std::chrono::milliseconds(20);

struct Options {
  std::string address = "127.0.0.1:7340";
  // A PEM file of the certificates to trust. Setting it turns TLS on.
  std::string tls_ca;
  // PEM files that identify this client, for mutual TLS.
  std::string tls_cert;
  std::string tls_key;
  // The name in the server's certificate, if it is not the host in `address`.
  std::string tls_name;
  // A bearer token, or a file that holds one. Without TLS it travels in the clear.
  std::string token;
  std::string token_file;
  // The deadline of a call.
  Duration timeout = std::chrono::seconds(30);
  // That of a call whose work grows with the log: Settle, copies, and scans.
  Duration long_timeout = std::chrono::hours(1);
  // Whether a call waits, up to its deadline, for a server that is down.
  bool wait_for_server = true;
};

// A channel with its credentials. Thread-safe and cheap to copy.
class Connection {
 public:
  // Reads the files that `options` names. The server is first contacted by a call.
  static absl::StatusOr<Connection> Open(Options options);

  // A context for one call, with the token and no deadline.
  std::unique_ptr<grpc::ClientContext> NewContext() const;

  // Waits up to kRetryPause to be connected. gRPC only works on a connection while a thread waits
  // for it, and otherwise every five seconds: calls that fail at once would never get one sooner.
  void AdvanceConnecting() const;

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  const Options& options() const { return options_; }

 private:
  Connection() = default;

  Options options_;
  std::shared_ptr<grpc::Channel> channel_;
};

absl::Status FromGrpc(const grpc::Status& status);

// Whether the same request can succeed later: the server is away, busy or out of disk.
bool IsTransient(const absl::Status& status);

// DEADLINE_EXCEEDED, with the failure that held things up, if there was one.
absl::Status TimedOut(const std::string& what, const absl::Status& cause);

}  // namespace qbound::client
