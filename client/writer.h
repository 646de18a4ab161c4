#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "client/client.h"
#include "client/link.h"
#include "client/outbox.h"

namespace qbound::client {

// Sends transitions to a store in the background, in order and exactly once, through restarts of
// the server. Thread-safe.
//
// A batch that the server refuses for good ends the writer: all before that batch is stored,
// nothing after it is, and every later call returns the refusal.
class Writer {
 public:
  Writer(const Client& client, std::string store, BufferOptions options = {});
  // Abandons what is not yet on disk: call Flush first.
  ~Writer();

  // Waits only while the buffer is full. After an error the transition has not been taken.
  absl::Status Write(v1::Transition transition, Duration timeout = std::chrono::seconds(30));
  // The same for several, which it moves from: all or none. Up to a batch's size they travel
  // together, if nothing else is waiting. The buffer exceeds its capacity by at most those of one
  // call.
  absl::Status Write(std::span<v1::Transition> transitions,
                     Duration timeout = std::chrono::seconds(30));
  // Waits until all is on disk. After DEADLINE_EXCEEDED the writer goes on trying.
  absl::Status Flush(Duration timeout = std::chrono::seconds(30));

  // How many transitions are not yet known to be on disk.
  size_t pending() const;
  const std::string& client_id() const { return outbox_.client_id(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Run();
  void SendBatch(Lock& lock);
  void AwaitReply(Lock& lock);

  Link<v1::SubmitStreamRequest, v1::SubmitStreamResponse> link_;
  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  Outbox outbox_;
  absl::Status last_failure_;  // since the last reply
  absl::Status refusal_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace qbound::client
