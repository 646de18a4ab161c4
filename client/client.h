#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "qbound/v1/backup.pb.h"
#include "qbound/v1/learning.pb.h"
#include "qbound/v1/log.pb.h"
#include "qbound/v1/policy.pb.h"
#include "qbound/v1/store.pb.h"
#include "qbound/v1/version.pb.h"

namespace qbound::client {

// The calls of proto/, each with a deadline. Thread-safe and cheap to copy. With
// Options::wait_for_server, a call that is safe to repeat is repeated when a restart breaks it.
// The two bidirectional streams are behind Writer and Controller.
class Client {
 public:
  template <typename T>
  using Result = absl::StatusOr<T>;
  using Message = google::protobuf::Message;
  enum class Effort { kShort, kLong };  // the work of a long call grows with the log
  enum class Repeat { kSafe, kNever };

  static Result<Client> Connect(Options options = {});

  // The same connection, with this deadline on every call.
  Client WithTimeout(Duration timeout) const;
  // The same, with every call sent to this shard of a fleet.
  Client OnShard(uint32_t shard) const;

  Result<v1::CreateStoreResponse> CreateStore(const v1::CreateStoreRequest& request) const;
  Result<v1::GetStoreResponse> GetStore(const v1::GetStoreRequest& request) const;
  Result<v1::ListStoresResponse> ListStores(const v1::ListStoresRequest& request) const;
  Result<v1::UpdateStoreResponse> UpdateStore(const v1::UpdateStoreRequest& request) const;
  Result<v1::DeleteStoreResponse> DeleteStore(const v1::DeleteStoreRequest& request) const;

  // Repeated only if it has a client_id.
  Result<v1::SubmitResponse> Submit(const v1::SubmitRequest& request) const;
  Result<v1::SettleResponse> Settle(const v1::SettleRequest& request) const;
  Result<v1::SuggestResponse> Suggest(const v1::SuggestRequest& request) const;
  Result<v1::SuggestSlopesResponse> SuggestSlopes(const v1::SuggestSlopesRequest& request) const;
  Result<v1::ForecastResponse> Forecast(const v1::ForecastRequest& request) const;

  Result<v1::ActResponse> Act(const v1::ActRequest& request) const;
  Result<v1::EvaluateResponse> Evaluate(const v1::EvaluateRequest& request) const;
  Result<v1::AssessResponse> Assess(const v1::AssessRequest& request) const;

  absl::Status ReadTransitions(
      const v1::ReadTransitionsRequest& request,
      const std::function<void(const v1::ReadTransitionsResponse&)>& visit) const;
  Result<v1::ExcludeTransitionsResponse> ExcludeTransitions(
      const v1::ExcludeTransitionsRequest& request) const;
  Result<v1::IncludeTransitionsResponse> IncludeTransitions(
      const v1::IncludeTransitionsRequest& request) const;

  Result<v1::CreateSnapshotResponse> CreateSnapshot(const v1::CreateSnapshotRequest& request) const;
  Result<v1::ListSnapshotsResponse> ListSnapshots(const v1::ListSnapshotsRequest& request) const;
  Result<v1::RestoreSnapshotResponse> RestoreSnapshot(
      const v1::RestoreSnapshotRequest& request) const;
  Result<v1::DeleteSnapshotResponse> DeleteSnapshot(const v1::DeleteSnapshotRequest& request) const;

  absl::Status ExportStore(const std::string& store, std::ostream& file) const;
  Result<v1::ImportStoreResponse> ImportStore(const std::string& store, std::istream& file) const;
  Result<v1::BackupResponse> Backup(const v1::BackupRequest& request) const;
  Result<v1::SalvageStoreResponse> SalvageStore(const v1::SalvageStoreRequest& request) const;

  Result<v1::PinVersionResponse> PinVersion(const v1::PinVersionRequest& request) const;
  Result<v1::ListVersionsResponse> ListVersions(const v1::ListVersionsRequest& request) const;
  Result<v1::CompareVersionsResponse> CompareVersions(
      const v1::CompareVersionsRequest& request) const;
  Result<v1::PromoteVersionResponse> PromoteVersion(const v1::PromoteVersionRequest& request) const;
  Result<v1::RollBackVersionResponse> RollBackVersion(
      const v1::RollBackVersionRequest& request) const;
  Result<v1::UnpinVersionResponse> UnpinVersion(const v1::UnpinVersionRequest& request) const;

  // Any unary call, chosen by the type of its request.
  template <typename Response>
  Result<Response> Call(const Message& request, Effort effort = Effort::kShort,
                        Repeat repeat = Repeat::kSafe) const {
    Response response;
    if (absl::Status status = Exchange(request, response, effort, repeat); !status.ok()) {
      return status;
    }
    return response;
  }

  const Connection& connection() const { return connection_; }

 private:
  explicit Client(Connection connection);

  // A context for a call that is made once.
  std::unique_ptr<grpc::ClientContext> NewContext(const std::string& store, Duration timeout) const;

  absl::Status Exchange(const Message& request, Message& response, Effort effort,
                        Repeat repeat) const;

  Connection connection_;
  Duration timeout_;
  Duration long_timeout_;
};

}  // namespace qbound::client
