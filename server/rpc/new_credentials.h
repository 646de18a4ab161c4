#pragma once

#include "server/rpc/credentials.h"

namespace qbound {

// Fills `folder`, unless that was done before, with a self-signed certificate for this host and
// `names`, its key, and one token of each kind.
absl::StatusOr<CredentialFiles> ProvideCredentials(const std::filesystem::path& folder,
                                                   const std::vector<std::string>& names);

}  // namespace qbound
