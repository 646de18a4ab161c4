#pragma once

#include "qbound/v1/version.pb.h"
#include "server/store/store.h"

// The calls of VersionService that read and change a store's versions.

namespace qbound {

absl::Status GetPolicy(const Store& store, const v1::GetPolicyRequest& request,
                       v1::GetPolicyResponse& reply);

std::vector<v1::Version> ListVersions(const Store& store);

// This one gives the pin, and the other three the version that is then live.
absl::StatusOr<v1::Version> PinVersion(Store& store, const v1::PinVersionRequest& request);
absl::StatusOr<v1::Version> PromoteVersion(Store& store, const std::string& version);
absl::StatusOr<v1::Version> RollBackVersion(Store& store);
absl::StatusOr<v1::Version> UnpinVersion(Store& store, const std::string& version);

}  // namespace qbound
