// How to reach a server, and what all calls to it have in common.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace qbound::client {

using Duration = std::chrono::nanoseconds;

// The pause before another try after a failure.
inline constexpr Duration kRetryPause = std::chrono::milliseconds(20);

// A fleet's proxy routes a call by the first two. A shard that refuses one sends the third.
inline constexpr char kStoreHeader[] = "qbound-store";
inline constexpr char kShardHeader[] = "qbound-shard";
inline constexpr char kHomeHeader[] = "qbound-home";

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
  // In a fleet: send every call to this shard, wherever its store is.
  std::optional<uint32_t> shard;
};

// A channel with its credentials. Thread-safe and cheap to copy.
class Connection {
 public:
  // Reads the files that `options` names. The server is first contacted by a call.
  static absl::StatusOr<Connection> Open(Options options);

  // The same channel, with Options::shard set.
  Connection OnShard(uint32_t shard) const;

  // A context for one call about `store`, with the token and no deadline.
  std::unique_ptr<grpc::ClientContext> NewContext(const std::string& store = "") const;

  // For a call that has ended. True if a shard refused it and named another, where it may be sent
  // again. Calls about the store then go there, until that shard is unavailable too.
  bool Redirect(const std::string& store, const grpc::ClientContext& context,
                const absl::Status& status) const;

  // Waits up to kRetryPause to be connected. gRPC only works on a connection while a thread waits
  // for it, and otherwise every five seconds: calls that fail at once would never get one sooner.
  void AdvanceConnecting() const;

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  const Options& options() const { return options_; }

 private:
  struct Redirects;

  Connection() = default;

  Options options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<Redirects> redirects_;
};

// The store that a request or one of its parts names, or "".
std::string StoreOf(const google::protobuf::Message& request);

absl::Status FromGrpc(const grpc::Status& status);

// Whether the same request can succeed later: the server is away, busy or out of disk.
bool IsTransient(const absl::Status& status);

// DEADLINE_EXCEEDED, with the failure that held things up, if there was one.
absl::Status TimedOut(const std::string& what, const absl::Status& cause);

}  // namespace qbound::client
