#pragma once

#include "client/client.h"
#include "server/rpc/calls.h"

// A shard reaches the others as any client does: through the proxy, with its caller's token.

namespace qbound {

absl::StatusOr<client::Client> ConnectToFleet(const Call& call);

// Says in an error which shard it came from.
absl::Status FromShard(uint32_t shard, const absl::Status& status);

// Whether this is a shard, and the caller has asked no shard in particular.
bool IsForWholeFleet(const Call& call);

// Each fails unless every shard answers.
absl::Status ListFleet(const Call& call, v1::ListStoresResponse& reply);
absl::Status BackUpFleet(const Call& call, const v1::BackupRequest& request,
                         v1::BackupResponse& reply);

}  // namespace qbound
