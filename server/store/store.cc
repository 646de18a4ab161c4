#include "server/store/store.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

// How long a restored store may learn from its log's tail before it answers.
constexpr std::chrono::milliseconds kCatchUpTime{1000};
// Periodic snapshots take at most this share of the time.
constexpr int kCheckpointSpacing = 20;
constexpr int kExclusionsShown = 100;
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
          }};
}

absl::Status Store::Open() {
  if (host_.stopping) return absl::UnavailableError("the server is stopping");
  QB_ASSIGN_OR_RETURN(const storage::Record record, this->record());
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));
  QB_ASSIGN_OR_RETURN(
      log_, storage::LogFile::Open(host_.directory->LogPath(number_), storage::Access::kWrite));
  QB_ASSIGN_OR_RETURN(const std::optional<Memory> memory,
                      snapshots_.Newest(*syllabus, log_->size()));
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

// No learner reads what a snapshot covers. Damage there should show now, not at a later rebuild.
void Store::Verify() {
  const std::lock_guard verifying(verifying_);
  const auto given_up = [this] { return host_.stopping || !AwaitReady([] { return false; }).ok(); };
  const absl::Status read = log_->Scan(0, log_->size(), [&](const storage::Batch&) {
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
  Memory memory = study()->Remember();
  memory.header.set_transitions(log_->size());
  return snapshots_.Keep(name, memory);
}

void Store::Checkpoint(bool now) {
  if (!AwaitReady([] { return true; }).ok()) return;
  std::unique_lock checkpointing(checkpointing_, std::defer_lock);
  now ? checkpointing.lock() : void(checkpointing.try_lock());
  const Clock::time_point began = Clock::now();
  if (!checkpointing) return;
  RetryRefutation();
  if (!now && began < next_checkpoint_) return;
  if (!now) Describe(true);  // for recent_width
  const std::shared_ptr<Study> current = study();
  const uint64_t turns = current->turns();
  if (saved_.first.lock() == current && saved_.second == turns) return;
  const absl::Status taken = Snapshot("").status();
  if (absl::IsNotFound(taken)) return;  // the store is being deleted
  Report("taking a snapshot", taken);
  if (taken.ok()) saved_ = {current, turns};
  next_checkpoint_ = began + std::max(host_.options.snapshot_interval,
                                      kCheckpointSpacing * (Clock::now() - began));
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

absl::Status Store::Revise(const std::function<absl::Status(storage::Record&)>& change) {
  const std::lock_guard revising(revising_);
  QB_RETURN_IF_ERROR(AwaitReady([] { return true; }));
  const std::shared_ptr<Study> old = study();
  const std::shared_ptr<const View> before = old->view();
  storage::Record record = before->syllabus->ToRecord();
  QB_RETURN_IF_ERROR(change(record));
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));
  if (before->syllabus->Matches(syllabus->ToRecord())) return absl::OkStatus();
  if (syllabus->space().states != before->space().states ||
      syllabus->space().size() != before->space().size()) {
    return Invalid("spec", absl::StrFormat("must keep %d state and %d action axes, as the log has; "
                                           "for others, create another store",
                                           before->space().states, before->space().actions()));
  }
  record = syllabus->ToRecord();
  // Or a new budget would revive the certificate until the conflict is met again, if ever.
  if (const storage::Record last = *this->record();
      last.has_refutation() && syllabus->ClaimsTheSame(*before->syllabus)) {
    *record.mutable_refutation() = last.refutation();
  }
  QB_RETURN_IF_ERROR(host_.directory->Put(number_, name_, record));
  const auto next = Study::Begin(host_, log_, syllabus, StudyHooks(),
                                 {.refutation = RefutationIn(record), .predecessor = before.get()});
  {
    const std::lock_guard lock(mutex_);
    record_ = std::move(record);
    study_ = next;
    recent_width_.reset();
  }
  Report(kRecordingRefutation, absl::OkStatus());
  old->Stop();
  next->Wake();
  LogEvent(Severity::kInfo, "store rebuilding", {{"store", name_}, {"transitions", log_->size()}});
  return absl::OkStatus();
}

v1::Store Store::Describe(bool in_full) const {
  v1::Store out;
  out.set_name(name_);
  std::unique_lock lock(mutex_);
  out.set_state(loading_        ? v1::Store::STATE_LOADING
                : failure_.ok() ? v1::Store::STATE_READY
                                : v1::Store::STATE_DAMAGED);
  if (!failure_.ok()) out.add_problems(std::string(failure_.message()));
  for (const auto& [subject, problem] : problems_) {
    out.add_problems(absl::StrCat(subject, ": ", problem));
  }
  if (out.state() != v1::Store::STATE_READY) {
    if (in_full && record_.ok()) *out.mutable_spec() = record_->spec();
    return out;
  }
  const std::shared_ptr<Study> current = study_;
  lock.unlock();

  // In this order, so that the view is no older than `learned` says.
  out.set_learned(current->learned());
  const std::shared_ptr<const View> now = current->view();
  out.set_transitions(log_->size());
  out.set_guarantee(now->guarantee());
  out.set_excluded(now->syllabus->excluded.size());
  out.set_blocks(now->certificate ? now->bounds()->blocks() : 0);
  out.set_vertices(now->estimate->vertices());
  out.set_memory_bytes(now->prover.bytes + now->estimator.bytes);
  out.set_memory_budget_bytes(current->memory_budget());
  out.set_at_budget(now->prover.at_budget || now->estimator.at_budget);
  if (const std::string problem = now->estimate->problem(); !problem.empty())
    out.add_problems(problem);
  if (const std::string& why = now->syllabus->uncertifiable; !why.empty()) {
    out.add_problems("The store certifies nothing in spite of its slopes, because " + why + ".");
  }
  if (!in_full) return out;

  *out.mutable_spec() = now->syllabus->spec;
  *out.mutable_exclusions() = now->syllabus->excluded.ToRuns();
  while (out.exclusions_size() > kExclusionsShown) out.mutable_exclusions()->RemoveLast();
  if (now->refutation) *out.mutable_refutation() = *now->refutation;
  if (now->certificate) {
    out.set_average_width(now->certificate->widths().average);
    out.set_noise_width(now->certificate->widths().noise);
    lock.lock();
    if (study_ == current) recent_width_ = out.average_width();
  }
  return out;
}

}  // namespace qbound
