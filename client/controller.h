#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "client/client.h"
#include "client/link.h"
#include "client/outbox.h"

namespace qbound::client {

struct Decision {
  // The server's action or, without a reply, the caller's fallback.
  std::vector<double> action;
  // The whole reply, or why there is none.
  absl::StatusOr<v1::ActResponse> reply;
};

// A control loop's end of the Control stream. All networking is on a thread of its own, so no call
// outlasts its timeout, whatever the server does. Recorded steps travel with the following
// requests, and are kept and sent again until they are on disk. For one calling thread at a time.
class Controller {
 public:
  Controller(const Client& client, std::string store, BufferOptions options = {});
  // Abandons what is not yet on disk: call Flush first.
  ~Controller();

  // A reply that comes after the timeout is dropped. The request's store is filled in.
  Decision Act(v1::ActRequest request, std::span<const double> fallback, Duration timeout);
  Decision Act(std::span<const double> state, std::span<const double> fallback, Duration timeout,
               v1::Policy policy = v1::POLICY_UNSPECIFIED);

  // Takes a step, with the action that was really applied. It never waits: with a full buffer it
  // is RESOURCE_EXHAUSTED, and the step has not been taken.
  absl::Status Record(v1::Transition transition);

  // Waits until all is on disk. A batch that the server calls invalid is dropped, so that control
  // goes on; the next Flush returns that error.
  absl::Status Flush(Duration timeout = std::chrono::seconds(30));

  // How many transitions are not yet known to be on disk.
  size_t pending() const;
  const std::string& client_id() const { return outbox_.client_id(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Run();
  void Exchange(Lock& lock);
  void OnReply(v1::ControlResponse& response, bool awaited);
  void OnFailure(const v1::ControlRequest& request, const absl::Status& status, bool awaited);

  Link<v1::ControlRequest, v1::ControlResponse> link_;
  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  Outbox outbox_;
  // Set while Act waits. The count tells its reply from a late one.
  std::optional<v1::ActRequest> question_;
  uint64_t questions_ = 0;
  absl::StatusOr<v1::ActResponse> answer_;
  bool flushing_ = false;
  // A request with both parts was refused. Its batch goes again alone, to see which was at fault.
  bool batch_suspect_ = false;
  absl::Status last_failure_;  // since the last good reply
  absl::Status dropped_;       // for the next Flush
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace qbound::client
