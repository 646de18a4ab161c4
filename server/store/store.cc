#include "server/store/store.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/spec/disproofs.h"
#include "server/store/spec/spec.h"

namespace qbound {
namespace {

// How long a restored store may learn from its log's tail before it answers.
constexpr std::chrono::milliseconds kCatchUpTime{1000};
// Periodic snapshots take at most this share of the time.
constexpr int kCheckpointSpacing = 20;
// A log that outgrows its retention by this factor gets its snapshot early.
constexpr double kRetentionSlack = 1.25;
constexpr std::chrono::milliseconds kLongestDrop{500};
constexpr char kRecordingRefutation[] = "recording the refutation";

const v1::Refutation* RefutationIn(const storage::Record& record) {
  return record.has_refutation() ? &record.refutation() : nullptr;
}

}  // namespace

Store::Store(Host& host, storage::DataDirectory::Entry entry)
    : host_(host),
      number_(entry.number),
      name_(std::move(entry.name)),
      snapshots_(name_, host.directory->SnapshotPath(number_)),
      pins_(host, host.directory->PinPath(number_),
            [this](const Roster& roster) { return RecordPins(roster); }),
      next_checkpoint_(Clock::now() + host.options.snapshot_interval),
      record_(std::move(entry.record)) {
  ++host_.stores;
}

Study::Hooks Store::StudyHooks() {
  const std::weak_ptr<Store> weak = weak_from_this();
  return {[weak](const Study& from, const v1::Refutation& refutation) {
            if (const auto self = weak.lock()) self->RecordRefutation(from, refutation);
          },
          [weak](const absl::Status& damage) {
            if (const auto self = weak.lock()) self->Fail(damage);
          },
          pins_.Meter()};
}

absl::Status Store::Open() {
  if (host_.stopping) return absl::UnavailableError("the server is stopping");
  QB_ASSIGN_OR_RETURN(const storage::Record record, this->record());
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));
  QB_ASSIGN_OR_RETURN(
      log_, storage::LogFile::Open(host_.directory->LogPath(number_), storage::Access::kWrite));
  QB_ASSIGN_OR_RETURN(const std::optional<Memory> memory,
                      snapshots_.Newest(*syllabus, log_->size()));
  QB_RETURN_IF_ERROR(pins_.Load(record));
  journal_ = std::make_shared<Journal>(host_, log_, [weak = weak_from_this()](const auto& status) {
    const auto self = weak.lock();
    if (!self) return;
    self->Report("writing the log", self->Noticing(status));
    self->study()->Wake();
  });
  const auto study =
      Study::Begin(host_, log_, syllabus, StudyHooks(),
                   {.refutation = RefutationIn(record), .memory = memory ? &*memory : nullptr});
  {
    const std::lock_guard lock(mutex_);
    study_ = study;
  }
  seed_ = log_->size() << 20;
  const Clock::time_point end = Clock::now() + kCatchUpTime;
  const bool settled = study->Settle(log_->size(), [end] { return Clock::now() > end; }).ok();
  const uint64_t restored = memory ? memory->header.transitions() : 0;
  if (settled && restored == log_->size()) {
    const std::lock_guard lock(checkpointing_);
    saved_ = {study, study->turns()};
  }
  LogEvent(Severity::kInfo, "store opened",
           {{"store", name_},
            {"transitions", log_->size()},
            {"from_snapshot", restored},
            {"guarantee", v1::Guarantee_Name(study->view()->guarantee())}});
  host_.checkers.Post([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->Verify();
  });
  return absl::OkStatus();
}

void Store::Load() {
  if (const absl::Status opened = Open(); !opened.ok()) Fail(opened);
  const std::lock_guard lock(mutex_);
  loading_ = false;
  loaded_.notify_all();
}

// No learner reads what a snapshot covers. Damage there should show now, not at a later rebuild,
// and so should an undefined reward.
void Store::Verify() {
  const std::lock_guard verifying(verifying_);
  const auto given_up = [this] { return host_.stopping || !AwaitReady([] { return false; }).ok(); };
  const std::shared_ptr<const Syllabus> syllabus = view()->syllabus;
  const absl::Status read = log_->Scan(0, log_->size(), [&](const storage::Batch& batch) {
    if (syllabus->reward && IsWellFormed(batch, syllabus->space())) {
      for (int row = 0; row < static_cast<int>(batch.count()); ++row) syllabus->Read(batch, row);
    }
    return given_up() ? absl::CancelledError() : absl::OkStatus();
  });
  Noticing(read.ok() && !given_up() ? log_->Check(given_up) : read).IgnoreError();
}

void Store::Fail(const absl::Status& status) {
  const std::string remedy = absl::IsDataLoss(status) ? "; salvage it, or restore a backup" : "";
  const std::lock_guard lock(mutex_);
  if (!failure_.ok()) return;
  failure_ = absl::Status(
      status.code(), absl::StrFormat("store '%s' is down: %s%s", name_, status.message(), remedy));
  if (study_) study_->Stop();
  LogEvent(Severity::kError, "store down", {{"store", name_}, {"why", status.message()}});
}

absl::Status Store::Noticing(const absl::Status& status) {
  if (absl::IsDataLoss(status)) Fail(status);
  return status;
}

void Store::Report(const std::string& subject, const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  if (status.ok()) {
    if (problems_.erase(subject) == 0) return;
    LogEvent(Severity::kInfo, "recovered", {{"store", name_}, {"at", subject}});
  } else if (problems_.insert_or_assign(subject, std::string(status.message())).second) {
    LogEvent(Severity::kError, "failing",
             {{"store", name_}, {"at", subject}, {"why", status.message()}});
  }
}

absl::Status Store::AwaitReady(const Cancelled& cancelled) const {
  std::unique_lock lock(mutex_);
  while (loading_) {
    if (cancelled()) {
      return absl::UnavailableError(absl::StrFormat("store '%s' is still loading", name_));
    }
    loaded_.wait_for(lock, kCancellationPoll);
  }
  return failure_;
}

void Store::Close(const absl::Status& reason) {
  AwaitReady([] { return false; }).IgnoreError();
  if (journal_) journal_->Close(reason);
  snapshots_.Close();
  pins_.Close();
  {
    const std::scoped_lock lock(revising_, mutex_);
    failure_ = reason;
    if (study_) study_->Stop();
  }
  // A check that opened the log while it is removed would leave journals behind.
  const std::lock_guard verified(verifying_);
}

std::shared_ptr<Study> Store::study() const {
  const std::lock_guard lock(mutex_);
  return study_;
}

absl::StatusOr<storage::Record> Store::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

std::optional<double> Store::recent_width() const {
  const std::lock_guard lock(mutex_);
  return recent_width_;
}

absl::StatusOr<storage::Batch> Store::Pack(const Transitions& transitions,
                                           const std::string& client_id, uint64_t sequence) const {
  const std::shared_ptr<const View> now = view();
  return PackBatch(transitions, client_id, sequence, now->space(), now->syllabus->spec);
}

absl::Status Store::Settle(const Cancelled& cancelled) {
  journal_->Flush();
  const uint64_t target = log_->size();
  while (true) {
    QB_RETURN_IF_ERROR(AwaitReady(cancelled));
    // A study that was replaced meanwhile leaves the work to the next.
    absl::Status settled = study()->Settle(target, cancelled);
    if (!absl::IsAborted(settled)) return settled;
  }
}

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
  if (!now && !overgrown && began < next_checkpoint_) return;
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

void Store::RetryRefutation() {
  std::unique_lock lock(mutex_);
  if (!problems_.contains(kRecordingRefutation)) return;
  const std::shared_ptr<Study> current = study_;
  lock.unlock();
  if (const auto refutation = current->view()->refutation) RecordRefutation(*current, *refutation);
}

// If the disk fails, the refutation is reported all the same, and written once the disk works.
void Store::RecordRefutation(const Study& from, const v1::Refutation& refutation) {
  const std::lock_guard revising(revising_);
  std::unique_lock lock(mutex_);
  if (study_.get() != &from || !failure_.ok()) return;
  if (!record_->has_refutation()) {
    LogEvent(Severity::kWarning, "store refuted", {{"store", name_}, {"why", refutation.reason()}});
  }
  *record_->mutable_refutation() = refutation;
  const storage::Record record = *record_;
  lock.unlock();
  Report(kRecordingRefutation, host_.directory->Put(number_, name_, record));
}

absl::Status Store::RecordPins(const Roster& roster) {
  const std::lock_guard revising(revising_);
  QB_RETURN_IF_ERROR(AwaitReady([] { return true; }));
  storage::Record record = *this->record();
  roster.WriteTo(record);
  QB_RETURN_IF_ERROR(host_.directory->Put(number_, name_, record));
  const std::lock_guard lock(mutex_);
  record_ = std::move(record);
  return absl::OkStatus();
}

// The study goes on, so its refutation and its snapshots stand. Needs `revising_`.
absl::Status Store::Relabel(const v1::Spec& spec) {
  storage::Record record = *this->record();
  *record.mutable_spec() = spec;
  QB_RETURN_IF_ERROR(host_.directory->Put(number_, name_, record));
  study()->Relabel(spec);
  const std::lock_guard lock(mutex_);
  record_ = std::move(record);
  return absl::OkStatus();
}

absl::Status Store::Revise(const std::function<absl::Status(storage::Record&)>& change) {
  const std::lock_guard revising(revising_);
  QB_RETURN_IF_ERROR(AwaitReady([] { return true; }));
  const std::shared_ptr<Study> old = study();
  const std::shared_ptr<const View> before = old->view();
  storage::Record record = before->syllabus->ToRecord();
  QB_RETURN_IF_ERROR(change(record));
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));
  if (before->syllabus->Matches(syllabus->ToRecord())) return absl::OkStatus();
  QB_RETURN_IF_ERROR(CheckEnvelopes(syllabus->space()));
  if (before->syllabus->TeachesAs(syllabus->ToRecord())) return Relabel(syllabus->spec);
  if (syllabus->space().states != before->space().states ||
      syllabus->space().size() != before->space().size()) {
    return Invalid("spec", absl::StrFormat("must keep %d state and %d action axes, as the log has; "
                                           "for others, create another store",
                                           before->space().states, before->space().actions()));
  }
  record = syllabus->ToRecord();
  const storage::Record last = *this->record();
  *record.mutable_pins() = last.pins();
  *record.mutable_promoted() = last.promoted();
  QB_RETURN_IF_ERROR(InheritRefutations(last, record));
  QB_RETURN_IF_ERROR(host_.directory->Put(number_, name_, record));
  const auto next = Study::Begin(host_, log_, syllabus, StudyHooks(),
                                 {.refutation = RefutationIn(record), .predecessor = before.get()});
  {
    const std::lock_guard lock(mutex_);
    record_ = std::move(record);
    study_ = next;
    covered_ = 0;
    recent_width_.reset();
  }
  Report(kRecordingRefutation, absl::OkStatus());
  old->Stop();
  next->Wake();
  LogEvent(Severity::kInfo, "store rebuilding", {{"store", name_}, {"transitions", log_->size()}});
  return absl::OkStatus();
}

}  // namespace qbound
