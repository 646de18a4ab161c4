#pragma once

#include <deque>

#include "qbound/v1/policy.pb.h"
#include "server/store/registry.h"

namespace qbound {

// The server's side of one control stream. It answers at once, and follows the reported steps on
// their way to the disk.
class ControlSession {
 public:
  ControlSession(Registry& registry, Cancelled cancelled)
      : registry_(registry), cancelled_(std::move(cancelled)) {}

  // An error ends the stream.
  absl::Status Step(const v1::ControlRequest& request, v1::ControlResponse& reply);

  // Waits for the disk. OK only if all that was reported is on it.
  absl::Status Finish();

 private:
  absl::Status Bind(std::string_view field, const std::string& store);
  absl::Status Report(const v1::SubmitRequest& submit);
  absl::Status Collect();

  Registry& registry_;
  const Cancelled cancelled_;
  std::shared_ptr<Store> store_;
  std::string client_id_;
  std::deque<std::pair<uint64_t, std::shared_ptr<const Receipt>>> pending_;  // with their sequences
  uint64_t durable_ = 0;
  absl::Status dropping_;  // why batches are being dropped, until one is stored again
};

}  // namespace qbound
