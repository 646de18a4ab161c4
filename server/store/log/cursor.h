#pragma once

#include <deque>
#include <memory>

#include "server/store/spec/syllabus.h"
#include "storage/log_file.h"

namespace qbound {

// Reads a log as the syllabus sees it: encoded, and without what is excluded.
class LogCursor {
 public:
  LogCursor(std::shared_ptr<storage::LogFile> log, std::shared_ptr<const Syllabus> syllabus,
            uint64_t position)
      : log_(std::move(log)), syllabus_(std::move(syllabus)), position_(position) {}

  uint64_t position() const { return position_; }
  uint64_t available() const { return log_->size(); }

  // Moves on by a few thousand transitions at most, and not past `end`, except over those that
  // retention has dropped.
  absl::StatusOr<std::vector<Transition>> Next(uint64_t end);

 private:
  std::shared_ptr<storage::LogFile> log_;
  std::shared_ptr<const Syllabus> syllabus_;
  uint64_t position_;
  std::deque<storage::Batch> batches_;  // the first holds `position_`
};

}  // namespace qbound
