#pragma once

#include "qbound/v1/shard.pb.h"
#include "server/store/registry.h"

// Hands a store from one shard to another, with its snapshots and pins. The old home closes it and
// sends its files, and the new one puts them on disk. Only then does the old home note that it gave
// the store away, the new one serve it, and the old one delete it. A failure before that note
// leaves the store where it was. After it, the store is unavailable until the move is repeated.

namespace qbound {

// Sends one request to the new home and, unless it is a chunk, waits for the answer.
using Courier = std::function<absl::Status(const v1::ReceiveStoreRequest&)>;

// Does nothing if the store is no longer here.
absl::Status MoveStore(Registry& registry, const std::string& name, const Courier& send);

// The new home's side. `read` is false at the end of the requests.
absl::Status ReceiveStore(Registry& registry,
                          const std::function<bool(v1::ReceiveStoreRequest&)>& read,
                          const std::function<void()>& answer);

}  // namespace qbound
