// The calls of VersionService. A change is never repeated: the latest version may have moved on.
#include "client/client.h"

namespace qbound::client {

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

}  // namespace qbound::client
