// A store's snapshots, and the retention that they allow.
#include "server/store/store.h"

namespace qbound {
namespace {

// Periodic snapshots take at most this share of the time.
constexpr int kCheckpointSpacing = 20;
// A log that outgrows its retention by this factor gets its snapshot early.
constexpr double kRetentionSlack = 1.25;
// So does one that has grown by this much, which a restart would have to read again.
constexpr uint64_t kLongestTail = 1'000'000;
constexpr std::chrono::milliseconds kLongestDrop{500};

}  // namespace

absl::StatusOr<storage::SnapshotEntry> Store::Snapshot(const std::string& name) {
  const std::lock_guard one_at_a_time(snapshotting_);
  const std::shared_ptr<Study> current = study();
  const uint64_t learned = current->learned();
  Memory memory = current->Remember();
  memory.header.set_transitions(log_->size());
  QB_ASSIGN_OR_RETURN(storage::SnapshotEntry entry, snapshots_.Keep(name, memory));
  {
    const std::lock_guard lock(mutex_);
    if (study_ == current) covered_ = learned;
  }
  ApplyRetention();
  return entry;
}

// How many transitions lie before the last `slack` times the retention.
uint64_t Store::Expendable(double slack) const {
  const double kept = slack * static_cast<double>(view()->syllabus->spec.retention());
  const uint64_t size = log_->size();
  return kept > 0 && kept < static_cast<double>(size) ? size - static_cast<uint64_t>(kept) : 0;
}

// Every transition is learned, and tested against the declaration, before it goes.
void Store::ApplyRetention() {
  if (Expendable(1) <= log_->dropped()) return;
  const std::lock_guard revising(revising_);
  std::unique_lock lock(mutex_);
  if (!failure_.ok() || problems_.contains(kRecordingRefutation)) return;
  const uint64_t covered = covered_;
  lock.unlock();
  const auto enough = [this, end = Clock::now() + kLongestDrop] {
    return host_.stopping || Clock::now() > end;
  };
  Report("dropping transitions", Noticing(log_->Drop(std::min(covered, Expendable(1)), enough)));
}

void Store::Checkpoint(bool now) {
  if (!AwaitReady([] { return true; }).ok()) return;
  std::unique_lock checkpointing(checkpointing_, std::defer_lock);
  now ? checkpointing.lock() : void(checkpointing.try_lock());
  const Clock::time_point began = Clock::now();
  if (!checkpointing) return;
  RetryRefutation();
  ApplyRetention();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Study> current = study_;
  const uint64_t covered = covered_;
  lock.unlock();
  const bool overgrown =
      began >= earliest_checkpoint_ && std::min(Expendable(kRetentionSlack), current->learned()) >
                                           std::max(covered, log_->dropped());
  const bool far_ahead =
      began >= earliest_checkpoint_ && current->learned() > covered + kLongestTail;
  if (!now && !overgrown && !far_ahead && began < next_checkpoint_) return;
  if (!now) Describe(true);  // for recent_width
  const uint64_t turns = current->turns();
  if (!overgrown && saved_.first.lock() == current && saved_.second == turns) return;
  const absl::Status taken = Snapshot("").status();
  if (absl::IsNotFound(taken)) return;  // the store is being deleted
  Report("taking a snapshot", taken);
  if (taken.ok()) saved_ = {current, turns};
  earliest_checkpoint_ = began + kCheckpointSpacing * (Clock::now() - began);
  next_checkpoint_ = std::max(began + host_.options.snapshot_interval, earliest_checkpoint_);
}

}  // namespace qbound
