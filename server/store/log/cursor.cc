#include "server/store/log/cursor.h"

#include "server/store/log/rows.h"

namespace qbound {
namespace {

constexpr uint64_t kPositionsAPiece = 2048;
constexpr size_t kReadAhead = 256 << 10;

}  // namespace

absl::StatusOr<std::vector<Transition>> LogCursor::Next(uint64_t end) {
  if (batches_.empty()) {
    QB_ASSIGN_OR_RETURN(std::vector<storage::Batch> read, log_->Read(position_, kReadAhead));
    position_ = std::max(position_, read.empty() ? log_->dropped() : read.front().first());
    for (storage::Batch& batch : read) {
      if (!IsWellFormed(batch, syllabus_->space())) {
        return absl::DataLossError("a batch in the log does not fit the store's axes");
      }
      batches_.push_back(std::move(batch));
    }
  }
  std::vector<Transition> steps;
  end = std::clamp(end, position_, position_ + kPositionsAPiece);
  steps.reserve(end - position_);
  while (position_ < end && !batches_.empty()) {
    const storage::Batch& batch = batches_.front();
    const int row = static_cast<int>(position_ - batch.first());
    if (!syllabus_->excluded.Contains(position_)) {
      if (const auto step = syllabus_->Read(batch, row)) steps.push_back(*step);
    }
    if (++position_ == batch.first() + batch.count()) batches_.pop_front();
  }
  return steps;
}

}  // namespace qbound
