#include "server/rpc/rpc_server.h"

#include <grpcpp/grpcpp.h>

#include "server/store/limits.h"

namespace qbound {
namespace {

// Threads for unary calls, besides one for each stream.
constexpr int kUnaryThreads = 512;
constexpr size_t kLeastTransportBytes = size_t{128} << 20;
constexpr size_t kMostTransportBytes = size_t{1} << 30;
constexpr std::chrono::milliseconds kGraceTime{500};

std::shared_ptr<grpc::ServerCredentials> Transport(const Credentials& credentials) {
  if (!credentials.encrypts()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      credentials.client_ca().empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                      : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = credentials.client_ca();
  options.pem_key_cert_pairs.push_back({credentials.key(), credentials.certificate()});
  return grpc::SslServerCredentials(options);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const std::string& address,
                                                            Calls& calls,
                                                            const Credentials& credentials,
                                                            const CallLimits& limits) {
  std::unique_ptr<RpcServer> server(new RpcServer(calls));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, Transport(credentials), &server->port_);
  // Or two servers would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find a peer that vanished. Clients may ping too, also when idle.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  // gRPC inflates a message before it checks the size.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota()
          .SetMaxThreads(limits.max_streams + kUnaryThreads)
          .Resize(std::clamp(limits.memory / 4, kLeastTransportBytes, kMostTransportBytes)));
  for (const auto add :
       {AddStoreRoutes, AddLearningRoutes, AddPolicyRoutes, AddModelRoutes, AddVersionRoutes,
        AddLogRoutes, AddBackupRoutes, AddShardRoutes, AddHealthRoutes, AddReflectionRoutes}) {
    add(server->routes_);
  }
  builder.RegisterService(&server->routes_);
  server->server_ = builder.BuildAndStart();
  if (server->server_ && server->port_ != 0) return server;
  return absl::FailedPreconditionError(
      "--listen: cannot listen on " + address +
      "; another server has that port, or the address is not this machine's");
}

void RpcServer::Stop() { server_->Shutdown(std::chrono::system_clock::now() + kGraceTime); }

}  // namespace qbound
