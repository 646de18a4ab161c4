#include "server/store/learning/follower.h"

namespace qbound {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kTurn{20};
// Publishing takes at most a tenth of a learner's time, and comes no more often than this.
constexpr milliseconds kPublishEvery{100};
// A long round takes in newer transitions this often, unless someone waits for its end.
constexpr milliseconds kExtendEvery{1000};
// Unless someone waits, a learner rests after a round for as long as that took, up to this.
constexpr milliseconds kLongestRest{250};
constexpr milliseconds kRetryAfter{1000};

}  // namespace

Follower::Follower(WorkerPool& pool, std::shared_ptr<Learner> learner, LogCursor cursor,
                   Hooks hooks)
    : pool_(pool),
      hooks_(std::move(hooks)),
      learner_(std::move(learner)),
      cursor_(std::move(cursor)),
      position_(cursor_.position()),
      goal_(cursor_.available()) {}

void Follower::Schedule(Clock::time_point due) {
  if (busy_ || stopped_ || inspectors_ > 0 || !Behind()) return;
  posted_ = true;
  pool_.Post(
      [weak = weak_from_this(), ticket = ++ticket_] {
        if (const auto self = weak.lock()) self->Turn(ticket);
      },
      due);
}

void Follower::Wake() {
  const std::lock_guard lock(mutex_);
  if (!posted_) Schedule(std::max(Clock::now(), rest_until_));
}

void Follower::Hurry() {
  const std::lock_guard lock(mutex_);
  const bool resting = std::exchange(rest_until_, {}) > Clock::now();
  if (!posted_ || resting) Schedule(Clock::now());
}

void Follower::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

// Returns whether work is left.
absl::StatusOr<bool> Follower::Learn(uint64_t goal) {
  hooks_.before_turn(*learner_);
  bool working = true;
  const Clock::time_point end = Clock::now() + kTurn;
  do {
    if (cursor_.position() < goal) {
      QB_ASSIGN_OR_RETURN(const std::vector<Transition> steps, cursor_.Next(goal));
      learner_->Add(steps);
      working = !learner_->spent();
    } else {
      working = learner_->Work();
    }
  } while (working && Clock::now() < end);
  if (const Clock::time_point now = Clock::now(); !working || now >= next_publication_) {
    if (!hooks_.publish(*learner_, !working)) learner_.reset();
    next_publication_ = now + std::max<Clock::duration>(kPublishEvery, 10 * (Clock::now() - now));
  }
  return working && learner_ != nullptr;
}

void Follower::Turn(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  if (ticket != ticket_) return;
  posted_ = false;
  if (busy_ || stopped_ || inspectors_ > 0) return;
  const bool awaited = !targets_.empty() && *targets_.begin() <= goal_;
  if (!working_ || (!awaited && Clock::now() > round_began_ + kExtendEvery)) {
    goal_ = cursor_.available();
    round_began_ = Clock::now();
  }
  busy_ = working_ = true;
  const uint64_t goal = goal_;
  lock.unlock();
  const absl::StatusOr<bool> working = Learn(goal);
  if (absl::IsDataLoss(working.status())) hooks_.on_damage(working.status());
  lock.lock();

  const Clock::time_point now = Clock::now();
  busy_ = false;
  ++turns_;
  position_ = learner_ ? cursor_.position() : std::numeric_limits<uint64_t>::max();
  working_ = working.value_or(true);
  if (!working_) settled_ = position_;
  const bool wanted = working_ || (!targets_.empty() && *targets_.rbegin() > settled_);
  rest_until_ = !working.ok() ? now + kRetryAfter
                : wanted      ? now
                              : now + std::min<Clock::duration>(now - round_began_, kLongestRest);
  Schedule(rest_until_);
  changed_.notify_all();
}

absl::Status Follower::Settle(uint64_t target, const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  const auto entry = targets_.insert(target);
  lock.unlock();
  Hurry();
  lock.lock();
  bool given_up = false;
  while (settled_ < target && !stopped_ && !given_up) {
    changed_.wait_for(lock, kCancellationPoll);
    lock.unlock();
    given_up = cancelled();
    lock.lock();
  }
  targets_.erase(entry);
  if (stopped_) return absl::AbortedError("the learner was stopped");
  return settled_ >= target ? absl::OkStatus() : absl::CancelledError("the caller stopped waiting");
}

uint64_t Follower::learned() const {
  const std::lock_guard lock(mutex_);
  return position_ > settled_ ? position_ - 1 : settled_;
}

uint64_t Follower::turns() const {
  const std::lock_guard lock(mutex_);
  return turns_;
}

void Follower::Inspect(const std::function<void(const Learner&, uint64_t)>& read) {
  std::unique_lock lock(mutex_);
  ++inspectors_;
  changed_.wait(lock, [this] { return !busy_; });
  busy_ = true;
  lock.unlock();
  if (learner_) read(*learner_, cursor_.position());
  lock.lock();
  busy_ = false;
  --inspectors_;
  Schedule(Clock::now());
  changed_.notify_all();
}

}  // namespace qbound
