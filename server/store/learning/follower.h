#pragma once

#include <memory>
#include <set>

#include "server/space/learner.h"
#include "server/store/host.h"
#include "server/store/log/cursor.h"

namespace qbound {

// Keeps one learner up with the log, in short turns on a shared pool, so that no store starves
// another. A round takes in what is on disk and works until that is settled. Thread-safe.
class Follower : public std::enable_shared_from_this<Follower> {
 public:
  // All run on the learner's turn.
  struct Hooks {
    std::function<void(Learner&)> before_turn;
    // Returns false if the learner is of no more use. It is then freed, and counts as settled.
    std::function<bool(Learner&, bool settled)> publish;
    std::function<void(const absl::Status&)> on_damage;
  };

  Follower(WorkerPool& pool, std::shared_ptr<Learner> learner, LogCursor cursor, Hooks hooks);

  // The log has grown.
  void Wake();
  // Takes no more turns. Does not wait for the current one.
  void Stop();

  // Starts a round at once if need be, so that several followers can settle side by side.
  void Hurry();
  // Waits until the first `target` transitions are settled and published. ABORTED if stopped.
  absl::Status Settle(uint64_t target, const Cancelled& cancelled);

  // The transitions taken in; one less while they are not settled.
  uint64_t learned() const;
  // Changes whenever the learner may have.
  uint64_t turns() const;

  // Runs `read` between two turns, with the position up to which the learner has the log. Does
  // nothing if the learner has been freed.
  void Inspect(const std::function<void(const Learner&, uint64_t position)>& read);

 private:
  bool Behind() const { return working_ || position_ < cursor_.available(); }
  void Schedule(Clock::time_point due);
  void Turn(uint64_t ticket);
  absl::StatusOr<bool> Learn(uint64_t goal);

  WorkerPool& pool_;
  const Hooks hooks_;
  // Only whoever has set `busy_` uses these.
  std::shared_ptr<Learner> learner_;
  LogCursor cursor_;
  Clock::time_point next_publication_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multiset<uint64_t> targets_;  // of those who wait
  uint64_t position_;
  uint64_t goal_;  // of this round
  uint64_t settled_ = 0;
  uint64_t turns_ = 0;
  uint64_t ticket_ = 0;  // of the one posted turn that counts
  int inspectors_ = 0;
  bool posted_ = false;
  bool busy_ = false;
  bool working_ = true;  // a restored learner may have work left
  bool stopped_ = false;
  Clock::time_point round_began_ = Clock::now();
  Clock::time_point rest_until_;
};

}  // namespace qbound
