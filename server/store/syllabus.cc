#include "server/store/syllabus.h"

#include <google/protobuf/util/message_differencer.h>

#include "server/store/rows.h"
#include "server/store/spec.h"

namespace qbound {
namespace {

constexpr uint64_t kPositionsAPiece = 2048;
constexpr size_t kReadAhead = 256 << 10;

}  // namespace

absl::StatusOr<std::shared_ptr<const Syllabus>> Syllabus::From(const storage::Record& record) {
  QB_ASSIGN_OR_RETURN(Declaration declaration, ParseSpec(record.spec()));
  auto syllabus = std::make_shared<Syllabus>(
      Syllabus{record.spec(), std::move(declaration), PositionSet(record.exclusions())});
  syllabus->spec.DiscardUnknownFields();
  return syllabus;
}

storage::Record Syllabus::ToRecord() const {
  storage::Record record;
  *record.mutable_spec() = spec;
  *record.mutable_exclusions() = excluded.ToRuns();
  return record;
}

bool Syllabus::Matches(const storage::Record& record) const {
  storage::Record other = record;
  other.clear_refutation();
  other.DiscardUnknownFields();
  // The entry of a discrete axis is not checked, and NaN differs from itself, so compare bytes too.
  return google::protobuf::util::MessageDifferencer::Equals(ToRecord(), other) ||
         ToRecord().SerializeAsString() == other.SerializeAsString();
}

bool Syllabus::ClaimsTheSame(const Syllabus& other) const {
  const auto claims = [](storage::Record record) {
    v1::Spec& bare = *record.mutable_spec();
    bare.clear_memory_budget_mib();
    for (v1::Axis& axis : *bare.mutable_state()) axis.clear_name();
    for (v1::Axis& axis : *bare.mutable_action()) axis.clear_name();
    return record.SerializeAsString();
  };
  return claims(ToRecord()) == claims(other.ToRecord());
}

absl::StatusOr<std::vector<Transition>> LogCursor::Next(uint64_t end) {
  if (batches_.empty()) {
    QB_ASSIGN_OR_RETURN(std::vector<storage::Batch> read, log_->Read(position_, kReadAhead));
    for (storage::Batch& batch : read) {
      if (!IsWellFormed(batch, syllabus_->space())) {
        return absl::DataLossError("a batch in the log does not fit the store's axes");
      }
      batches_.push_back(std::move(batch));
    }
  }
  std::vector<Transition> steps;
  end = std::min(end, position_ + kPositionsAPiece);
  steps.reserve(end - position_);
  while (position_ < end && !batches_.empty()) {
    const storage::Batch& batch = batches_.front();
    const int row = static_cast<int>(position_ - batch.first());
    if (!syllabus_->excluded.Contains(position_)) {
      const auto step = EncodeRow(batch, row, syllabus_->space(), syllabus_->spec.period());
      if (step) steps.push_back(*step);
    }
    if (++position_ == batch.first() + batch.count()) batches_.pop_front();
  }
  return steps;
}

}  // namespace qbound
