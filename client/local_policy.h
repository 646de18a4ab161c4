#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "client/client.h"
#include "client/frozen_policy.h"

namespace qbound::client {

struct RefreshOptions {
  // As in ActRequest. Empty follows the live version.
  std::string version;
  // The pause between two looks at the server.
  Duration period = std::chrono::seconds(1);
};

// A store's policy, held in this process and refreshed by a thread of its own. While the server is
// away the last one stays, as it does if the store's axes change. Thread-safe.
class LocalPolicy {
 public:
  // Waits for the first policy. FAILED_PRECONDITION while nothing is learned.
  static absl::StatusOr<std::unique_ptr<LocalPolicy>> Open(const Client& client, std::string store,
                                                           RefreshOptions options = {});
  ~LocalPolicy();

  // Never waits for the network.
  std::shared_ptr<const FrozenPolicy> current() const;
  // Why the last refresh failed, if it did.
  absl::Status problem() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  LocalPolicy(Connection connection, v1::GetPolicyRequest request, Duration period,
              std::shared_ptr<const FrozenPolicy> first);

  void Run();
  absl::StatusOr<std::shared_ptr<const FrozenPolicy>> Fetch(
      std::shared_ptr<const FrozenPolicy> held) const;

  const Connection connection_;
  const v1::GetPolicyRequest request_;
  const Duration period_;
  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  std::shared_ptr<const FrozenPolicy> current_;
  absl::Status problem_;
  std::unique_ptr<grpc::ClientContext> context_;  // of the last call
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace qbound::client
