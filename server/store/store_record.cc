// Changes of a store's record: its refutation, its pins, its spec and its exclusions.
#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/spec/axes.h"
#include "server/store/spec/disproofs.h"
#include "server/store/store.h"

namespace qbound {

const v1::Refutation* Store::RefutationIn(const storage::Record& record) {
  return record.has_refutation() ? &record.refutation() : nullptr;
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

void Store::RetryRefutation() {
  std::unique_lock lock(mutex_);
  if (!problems_.contains(kRecordingRefutation)) return;
  const std::shared_ptr<Study> current = study_;
  lock.unlock();
  if (const auto refutation = current->view()->refutation) RecordRefutation(*current, *refutation);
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
