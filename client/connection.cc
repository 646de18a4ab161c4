#include "client/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace qbound::client {
namespace {

constexpr size_t kLongestStoreName = 63;

// Leaves `text` alone if no path is given.
absl::Status ReadOptionFile(const char* option, const std::string& path, std::string& text) {
  if (path.empty()) return absl::OkStatus();
  std::ostringstream content;
  if (!(content << std::ifstream(path).rdbuf())) {
    return absl::InvalidArgumentError(
        absl::StrCat(option, ": cannot read ", path, ", or it is empty"));
  }
  text = content.str();
  return absl::OkStatus();
}

absl::Status LoadToken(Options& options) {
  absl::Status status = ReadOptionFile("token_file", options.token_file, options.token);
  absl::StripAsciiWhitespace(&options.token);
  if (std::ranges::all_of(options.token, absl::ascii_isgraph)) return status;
  return absl::InvalidArgumentError("token: give the token alone, as one word of printable ASCII");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const Options& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("tls_cert and tls_key: give both or neither");
  }
  if (options.tls_ca.empty()) {
    if (options.tls_cert.empty() && options.tls_name.empty()) {
      return grpc::InsecureChannelCredentials();
    }
    return absl::InvalidArgumentError("tls_ca: TLS needs the certificate to trust the server by");
  }
  grpc::SslCredentialsOptions tls;
  absl::Status status = ReadOptionFile("tls_ca", options.tls_ca, tls.pem_root_certs);
  status.Update(ReadOptionFile("tls_cert", options.tls_cert, tls.pem_cert_chain));
  status.Update(ReadOptionFile("tls_key", options.tls_key, tls.pem_private_key));
  if (!status.ok()) return status;
  if (!tls.pem_root_certs.contains("CERTIFICATE-----")) {
    return absl::InvalidArgumentError("tls_ca: must be a PEM certificate");
  }
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments Arguments(const Options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(64 << 20);
  // gRPC would obey http_proxy even for loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Its own backoff grows to two minutes, and is shared by all channels to an address.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Pings find a server that vanished without closing. The server must permit this rate.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!options.tls_name.empty()) arguments.SetSslTargetNameOverride(options.tls_name);
  return arguments;
}

}  // namespace

struct Connection::Redirects {
  std::mutex mutex;
  std::map<std::string, std::string> shards;  // by store
};

absl::StatusOr<Connection> Connection::Open(Options options) {
  const std::string& address = options.address;
  if (!address.contains(':') || address.starts_with("http://") || address.starts_with("https://")) {
    return absl::InvalidArgumentError("address: must be HOST:PORT, such as 127.0.0.1:7340");
  }
  if (absl::Status status = LoadToken(options); !status.ok()) return status;
  const auto credentials = Credentials(options);
  if (!credentials.ok()) return credentials.status();
  Connection connection;
  connection.channel_ =
      grpc::CreateCustomChannel(options.address, *credentials, Arguments(options));
  connection.options_ = std::move(options);
  connection.redirects_ = std::make_shared<Redirects>();
  return connection;
}

Connection Connection::OnShard(uint32_t shard) const {
  Connection connection = *this;
  connection.options_.shard = shard;
  return connection;
}

std::unique_ptr<grpc::ClientContext> Connection::NewContext(const std::string& store) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!options_.token.empty()) context->AddMetadata("authorization", "Bearer " + options_.token);
  if (options_.shard) context->AddMetadata(kShardHeader, absl::StrCat(*options_.shard));
  // A name that no header can carry is no store's, and any shard will say so.
  if (!store.empty() && store.size() <= kLongestStoreName &&
      std::ranges::all_of(store, absl::ascii_isgraph)) {
    context->AddMetadata(kStoreHeader, store);
    const std::lock_guard lock(redirects_->mutex);
    const auto redirect = redirects_->shards.find(store);
    if (!options_.shard && redirect != redirects_->shards.end())
      context->AddMetadata(kShardHeader, redirect->second);
  }
  return context;
}

bool Connection::Redirect(const std::string& store, const grpc::ClientContext& context,
                          const absl::Status& status) const {
  if (!absl::IsUnavailable(status) || options_.shard) return false;
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto home = trailers.find(kHomeHeader);
  const std::lock_guard lock(redirects_->mutex);
  redirects_->shards.erase(store);
  if (home == trailers.end()) return false;
  redirects_->shards[store].assign(home->second.data(), home->second.size());
  return true;
}

void Connection::AdvanceConnecting() const {
  channel_->WaitForConnected(std::chrono::system_clock::now() + kRetryPause);
}

std::string StoreOf(const google::protobuf::Message& request) {
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  const auto* field = request.GetDescriptor()->FindFieldByName("store");
  if (field != nullptr && field->type() == google::protobuf::FieldDescriptor::TYPE_STRING) {
    return reflection.GetString(request, field);
  }
  std::vector<const google::protobuf::FieldDescriptor*> parts;
  reflection.ListFields(request, &parts);
  for (const auto* part : parts) {
    if (part->message_type() == nullptr || part->is_repeated()) continue;
    if (std::string store = StoreOf(reflection.GetMessage(request, part)); !store.empty())
      return store;
  }
  return "";
}

absl::Status FromGrpc(const grpc::Status& status) {
  // How a proxy ends a call whose shard has gone.
  if (status.error_code() == grpc::INTERNAL &&
      absl::StrContains(status.error_message(), "RST_STREAM")) {
    return absl::UnavailableError("the call was cut off: " + status.error_message());
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsCancelled(status) || absl::IsAborted(status);
}

absl::Status TimedOut(const std::string& what, const absl::Status& cause) {
  return absl::DeadlineExceededError(cause.ok() ? what : what + ": " + cause.ToString());
}

}  // namespace qbound::client
