#include "server/store/store.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"

namespace qbound {
namespace {

// How long a restored store may learn from its log's tail before it answers.
constexpr std::chrono::milliseconds kCatchUpTime{1000};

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

}  // namespace qbound
