#pragma once

#include <map>
#include <memory>

#include "server/store/copies/snapshot_keeper.h"
#include "server/store/learning/study.h"
#include "server/store/log/journal.h"
#include "server/store/log/rows.h"
#include "server/store/versions/pin_keeper.h"

namespace qbound {

// One store's life: its log, its current study, its snapshots and its pins. Thread-safe.
//
// It begins loading, and is then ready until it is found damaged or is closed. Except where noted,
// its methods may be called only after AwaitReady has succeeded once.
class Store : public std::enable_shared_from_this<Store> {
 public:
  Store(Host& host, storage::DataDirectory::Entry entry);
  ~Store() { --host_.stores; }

  // These may be called at any time.
  const std::string& name() const { return name_; }
  int64_t number() const { return number_; }
  Host& host() const { return host_; }
  // Opens the log and restores the newest snapshot. Called once.
  void Load();
  bool loading() const { return loading_; }
  absl::Status AwaitReady(const Cancelled& cancelled) const;
  // With `in_full` it has the spec and the widths, and may take some milliseconds.
  v1::Store Describe(bool in_full) const;
  // As it was when last described in full or checkpointed, if the store was certified then.
  std::optional<double> recent_width() const;
  // As the catalogue should have it.
  absl::StatusOr<storage::Record> record() const;
  // Takes an unnamed snapshot if anything has changed; unless `now`, only if it is also due.
  void Checkpoint(bool now);
  // Stores what waits, stops learning, and fails later calls with `reason`.
  void Close(const absl::Status& reason);
  // Takes the store down if `status` reports damage to its log. Returns `status`.
  absl::Status Noticing(const absl::Status& status);

  std::shared_ptr<Study> study() const;
  // Of the latest version. Queries go through answers.h, which knows of pins.
  std::shared_ptr<const View> view() const { return study()->view(); }
  const std::shared_ptr<storage::LogFile>& log() const { return log_; }
  Journal& journal() { return *journal_; }
  SnapshotKeeper& snapshots() { return snapshots_; }
  PinKeeper& pins() { return pins_; }
  const PinKeeper& pins() const { return pins_; }

  // Checks a submission against the spec.
  absl::StatusOr<storage::Batch> Pack(const Transitions& transitions, const std::string& client_id,
                                      uint64_t sequence) const;
  absl::Status Settle(const Cancelled& cancelled);
  // Afterwards retention may drop the transitions that the snapshot has learned.
  absl::StatusOr<storage::SnapshotEntry> Snapshot(const std::string& name);

  // Changes the spec or the exclusions, and learns again if more than labels now differ.
  absl::Status Revise(const std::function<absl::Status(storage::Record&)>& change);

  // A different number at each call, for exploration.
  uint64_t NextSeed() { return seed_++; }
  void CountBaseline(bool took_over) {
    ++baseline_queries_;
    if (took_over) ++baseline_takeovers_;
  }

 private:
  static constexpr char kRecordingRefutation[] = "recording the refutation";

  absl::Status Open();
  void Verify();
  Study::Hooks StudyHooks();
  void Report(const std::string& subject, const absl::Status& status);
  void Fail(const absl::Status& status);

  uint64_t Expendable(double slack) const;
  void ApplyRetention();

  static const v1::Refutation* RefutationIn(const storage::Record& record);
  void RecordRefutation(const Study& from, const v1::Refutation& refutation);
  void RetryRefutation();
  absl::Status RecordPins(const Roster& roster);
  absl::Status Relabel(const v1::Spec& spec);

  Host& host_;
  const int64_t number_;
  const std::string name_;
  SnapshotKeeper snapshots_;
  PinKeeper pins_;
  std::atomic<uint64_t> seed_ = 0;
  std::atomic<uint64_t> baseline_queries_ = 0;
  std::atomic<uint64_t> baseline_takeovers_ = 0;
  // Set while loading.
  std::shared_ptr<storage::LogFile> log_;
  std::shared_ptr<Journal> journal_;

  std::mutex revising_;  // held across writes of the record; taken before `mutex_`
  std::mutex verifying_;
  std::mutex snapshotting_;  // so that there is one buffer at a time
  std::mutex checkpointing_;
  std::pair<std::weak_ptr<Study>, uint64_t> saved_;  // the study and its turns, at the last one
  Clock::time_point next_checkpoint_;
  Clock::time_point earliest_checkpoint_;  // for retention's sake

  mutable std::mutex mutex_;  // never held across the disk
  mutable std::condition_variable loaded_;
  std::atomic<bool> loading_ = true;
  absl::Status failure_;
  absl::StatusOr<storage::Record> record_;
  std::shared_ptr<Study> study_;
  uint64_t covered_ = 0;  // the transitions that a snapshot of `study_` has learned
  mutable std::optional<double> recent_width_;
  std::map<std::string, std::string> problems_;  // by subject, until the next success
};

}  // namespace qbound
