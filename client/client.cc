#include "client/client.h"

#include <grpcpp/impl/client_unary_call.h>

#include <istream>
#include <ostream>
#include <thread>

#include "qbound/v1/backup.grpc.pb.h"
#include "qbound/v1/log.grpc.pb.h"

namespace qbound::client {
namespace {

constexpr size_t kImportChunkBytes = 1 << 20;
constexpr int kRedirects = 3;

template <typename Message, typename Visit>
absl::Status ReadAll(grpc::ClientReader<Message>& reader, const Visit& visit) {
  for (Message message; reader.Read(&message);) visit(message);
  return FromGrpc(reader.Finish());
}

// Each request type belongs to one method, which is declared in the same file.
std::string PathOf(const google::protobuf::Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  for (int s = 0; s < type.file()->service_count(); ++s) {
    const google::protobuf::ServiceDescriptor& service = *type.file()->service(s);
    for (int m = 0; m < service.method_count(); ++m) {
      if (service.method(m)->input_type() != &type) continue;
      return "/" + service.full_name() + "/" + service.method(m)->name();
    }
  }
  return "/" + type.full_name();
}

}  // namespace

absl::StatusOr<Client> Client::Connect(Options options) {
  absl::StatusOr<Connection> connection = Connection::Open(std::move(options));
  if (!connection.ok()) return connection.status();
  return Client(*std::move(connection));
}

Client::Client(Connection connection)
    : connection_(std::move(connection)),
      timeout_(connection_.options().timeout),
      long_timeout_(connection_.options().long_timeout) {}

Client Client::WithTimeout(Duration timeout) const {
  Client client = *this;
  client.timeout_ = client.long_timeout_ = timeout;
  return client;
}

Client Client::OnShard(uint32_t shard) const {
  Client client = *this;
  client.connection_ = connection_.OnShard(shard);
  return client;
}

std::unique_ptr<grpc::ClientContext> Client::NewContext(const std::string& store,
                                                        Duration timeout) const {
  auto context = connection_.NewContext(store);
  context->set_deadline(std::chrono::system_clock::now() + timeout);
  context->set_wait_for_ready(connection_.options().wait_for_server);
  return context;
}

absl::Status Client::Exchange(const Message& request, Message& response, Effort effort,
                              Repeat repeat) const {
  const std::string path = PathOf(request);
  const grpc::internal::RpcMethod method(path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC);
  const Duration timeout = effort == Effort::kLong ? long_timeout_ : timeout_;
  const bool retry = repeat == Repeat::kSafe && connection_.options().wait_for_server;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const std::string store = StoreOf(request);
  for (int redirects = 0;;) {
    const auto context = NewContext(store, deadline - std::chrono::steady_clock::now());
    // Failing and trying again keeps the reason, which gRPC's own waiting hides.
    if (retry) context->set_wait_for_ready(false);
    absl::Status status = FromGrpc(grpc::internal::BlockingUnaryCall(
        connection_.channel().get(), method, context.get(), request, &response));
    if (connection_.Redirect(store, *context, status) && ++redirects <= kRedirects) continue;
    if (!retry || !absl::IsUnavailable(status) ||
        std::chrono::steady_clock::now() + 3 * kRetryPause > deadline) {
      return status;
    }
    std::this_thread::sleep_for(kRetryPause);
    connection_.AdvanceConnecting();
  }
}

absl::StatusOr<v1::CreateStoreResponse> Client::CreateStore(
    const v1::CreateStoreRequest& request) const {
  return Call<v1::CreateStoreResponse>(request);
}

absl::StatusOr<v1::GetStoreResponse> Client::GetStore(const v1::GetStoreRequest& request) const {
  return Call<v1::GetStoreResponse>(request);
}

absl::StatusOr<v1::ListStoresResponse> Client::ListStores(
    const v1::ListStoresRequest& request) const {
  return Call<v1::ListStoresResponse>(request);
}

absl::StatusOr<v1::UpdateStoreResponse> Client::UpdateStore(
    const v1::UpdateStoreRequest& request) const {
  return Call<v1::UpdateStoreResponse>(request, Effort::kLong);
}

absl::StatusOr<v1::DeleteStoreResponse> Client::DeleteStore(
    const v1::DeleteStoreRequest& request) const {
  return Call<v1::DeleteStoreResponse>(request, Effort::kShort, Repeat::kNever);
}

absl::StatusOr<v1::SubmitResponse> Client::Submit(const v1::SubmitRequest& request) const {
  return Call<v1::SubmitResponse>(request, Effort::kShort,
                                  request.client_id().empty() ? Repeat::kNever : Repeat::kSafe);
}

absl::StatusOr<v1::SettleResponse> Client::Settle(const v1::SettleRequest& request) const {
  return Call<v1::SettleResponse>(request, Effort::kLong);
}

absl::StatusOr<v1::SuggestResponse> Client::Suggest(const v1::SuggestRequest& request) const {
  return Call<v1::SuggestResponse>(request);
}

absl::StatusOr<v1::SuggestSlopesResponse> Client::SuggestSlopes(
    const v1::SuggestSlopesRequest& request) const {
  return Call<v1::SuggestSlopesResponse>(request, Effort::kLong);
}

absl::StatusOr<v1::ForecastResponse> Client::Forecast(const v1::ForecastRequest& request) const {
  return Call<v1::ForecastResponse>(request);
}

absl::StatusOr<v1::ActResponse> Client::Act(const v1::ActRequest& request) const {
  return Call<v1::ActResponse>(request);
}

absl::StatusOr<v1::EvaluateResponse> Client::Evaluate(const v1::EvaluateRequest& request) const {
  return Call<v1::EvaluateResponse>(request);
}

absl::StatusOr<v1::AssessResponse> Client::Assess(const v1::AssessRequest& request) const {
  return Call<v1::AssessResponse>(request);
}

absl::StatusOr<v1::ExcludeTransitionsResponse> Client::ExcludeTransitions(
    const v1::ExcludeTransitionsRequest& request) const {
  return Call<v1::ExcludeTransitionsResponse>(request, Effort::kLong);
}

absl::StatusOr<v1::IncludeTransitionsResponse> Client::IncludeTransitions(
    const v1::IncludeTransitionsRequest& request) const {
  return Call<v1::IncludeTransitionsResponse>(request, Effort::kLong);
}

absl::StatusOr<v1::CreateSnapshotResponse> Client::CreateSnapshot(
    const v1::CreateSnapshotRequest& request) const {
  return Call<v1::CreateSnapshotResponse>(request, Effort::kLong, Repeat::kNever);
}

absl::StatusOr<v1::ListSnapshotsResponse> Client::ListSnapshots(
    const v1::ListSnapshotsRequest& request) const {
  return Call<v1::ListSnapshotsResponse>(request);
}

absl::StatusOr<v1::RestoreSnapshotResponse> Client::RestoreSnapshot(
    const v1::RestoreSnapshotRequest& request) const {
  return Call<v1::RestoreSnapshotResponse>(request, Effort::kLong, Repeat::kNever);
}

absl::StatusOr<v1::DeleteSnapshotResponse> Client::DeleteSnapshot(
    const v1::DeleteSnapshotRequest& request) const {
  return Call<v1::DeleteSnapshotResponse>(request, Effort::kShort, Repeat::kNever);
}

absl::StatusOr<v1::BackupResponse> Client::Backup(const v1::BackupRequest& request) const {
  return Call<v1::BackupResponse>(request, Effort::kLong, Repeat::kNever);
}

absl::StatusOr<v1::SalvageStoreResponse> Client::SalvageStore(
    const v1::SalvageStoreRequest& request) const {
  return Call<v1::SalvageStoreResponse>(request, Effort::kLong, Repeat::kNever);
}

// A change of versions is never repeated: the latest one may have moved on.
absl::StatusOr<v1::PinVersionResponse> Client::PinVersion(
    const v1::PinVersionRequest& request) const {
  return Call<v1::PinVersionResponse>(request, Effort::kLong, Repeat::kNever);
}

absl::StatusOr<v1::ListVersionsResponse> Client::ListVersions(
    const v1::ListVersionsRequest& request) const {
  return Call<v1::ListVersionsResponse>(request);
}

absl::StatusOr<v1::CompareVersionsResponse> Client::CompareVersions(
    const v1::CompareVersionsRequest& request) const {
  return Call<v1::CompareVersionsResponse>(request);
}

absl::StatusOr<v1::PromoteVersionResponse> Client::PromoteVersion(
    const v1::PromoteVersionRequest& request) const {
  return Call<v1::PromoteVersionResponse>(request, Effort::kLong, Repeat::kNever);
}

absl::StatusOr<v1::RollBackVersionResponse> Client::RollBackVersion(
    const v1::RollBackVersionRequest& request) const {
  return Call<v1::RollBackVersionResponse>(request, Effort::kShort, Repeat::kNever);
}

absl::StatusOr<v1::UnpinVersionResponse> Client::UnpinVersion(
    const v1::UnpinVersionRequest& request) const {
  return Call<v1::UnpinVersionResponse>(request, Effort::kShort, Repeat::kNever);
}

absl::Status Client::ReadTransitions(
    const v1::ReadTransitionsRequest& request,
    const std::function<void(const v1::ReadTransitionsResponse&)>& visit) const {
  const auto context = NewContext(request.store(), long_timeout_);
  return ReadAll(
      *v1::LogService::Stub(connection_.channel()).ReadTransitions(context.get(), request), visit);
}

absl::Status Client::ExportStore(const std::string& store, std::ostream& file) const {
  v1::ExportStoreRequest request;
  request.set_store(store);
  const auto context = NewContext(store, long_timeout_);
  const auto reader =
      v1::BackupService::Stub(connection_.channel()).ExportStore(context.get(), request);
  const absl::Status status = ReadAll(*reader, [&](const v1::ExportStoreResponse& response) {
    if (!(file << response.chunk())) context->TryCancel();
  });
  return file.flush() ? status : absl::DataLossError("cannot write the exported file");
}

absl::StatusOr<v1::ImportStoreResponse> Client::ImportStore(const std::string& store,
                                                            std::istream& file) const {
  const auto context = NewContext(store, long_timeout_);
  v1::ImportStoreResponse response;
  const auto writer =
      v1::BackupService::Stub(connection_.channel()).ImportStore(context.get(), &response);
  v1::ImportStoreRequest request;
  request.set_store(store);
  std::string& chunk = *request.mutable_chunk();
  do {
    chunk.resize(kImportChunkBytes);
    chunk.resize(file.read(chunk.data(), chunk.size()).gcount());
    if (!writer->Write(request)) break;
    request.clear_store();
  } while (file);
  writer->WritesDone();
  if (absl::Status status = FromGrpc(writer->Finish()); !status.ok()) return status;
  return response;
}

}  // namespace qbound::client
