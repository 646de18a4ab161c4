#pragma once

#include <memory>

#include "server/store/learning/study.h"

namespace qbound {

// A pin as it is stored: its name, and the archives of its bounds and of its estimate.
using StoredPin = std::pair<std::string, Memory>;
enum PinPart { kPinnedBounds, kPinnedEstimate, kPinParts };

// The error of a call that needs a version, while there is none.
absl::Status NothingLearned();

// What the study answers with now, to be pinned. FAILED_PRECONDITION while it has learned nothing.
absl::StatusOr<Memory> Freeze(const Study& study, const storage::LogFile& log);

// A version that is kept. It is always made from its stored form, so a restart changes no bit of an
// answer. The server's budget is charged while it exists.
class Pin {
 public:
  Pin(Host& host, std::string name, const absl::StatusOr<Memory>& memory);
  ~Pin() { host_.prover_bytes -= bytes_; }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  const std::string& name() const { return name_; }
  const stored::v1::SnapshotHeader& header() const { return header_; }
  size_t bytes() const { return bytes_; }
  // DATA_LOSS if it could not be read. No other policy ever answers in its place.
  const absl::StatusOr<std::shared_ptr<const View>>& view() const { return view_; }

 private:
  absl::StatusOr<std::shared_ptr<const View>> Thaw(const Memory& memory);

  Host& host_;
  const std::string name_;
  stored::v1::SnapshotHeader header_;
  size_t bytes_ = 0;
  absl::StatusOr<std::shared_ptr<const View>> view_;
};

}  // namespace qbound
