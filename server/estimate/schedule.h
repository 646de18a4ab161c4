#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "server/estimate/frame.h"
#include "server/frozen/policy.h"
#include "server/space/archive.h"

namespace qbound {

// Says when to plan again: once the log has grown by a share of its length, and sooner if the plan
// did not expect the new transitions. All plans together thus cost a small multiple of the last.
class Schedule {
 public:
  explicit Schedule(uint64_t window) : window_(window > 0 ? window : UINT64_MAX) {}

  // `policy` is the present one, which has no values if there is none. Of a long log's
  // transitions that come `in_bulk`, only some are looked at.
  void Observe(const QbPolicy& policy, const Transition& transition, bool in_bulk);

  bool due() const;

  // Records a plan that was made from the first `transitions`.
  void Planned(uint64_t transitions, const QbPolicy& policy);

  uint64_t transitions() const { return seen_; }
  uint64_t counted() const { return std::min(seen_, window_); }

  // sqrt(sum miss^2 / sum change^2), over about the last hundred transitions that were observed.
  std::optional<double> prediction_error() const;

  void Save(ArchiveWriter& archive) const;
  bool Load(ArchiveReader& archive);

 private:
  double Surprise(const QbPolicy& policy, const Transition& transition);

  uint64_t window_;
  double missed_ = 0;
  double moved_ = 0;
  uint64_t seen_ = 0;
  uint64_t planned_ = 0;
  double surprise_ = 0;        // a cumulative sum that leaks
  uint64_t surprised_at_ = 0;  // when that first passed its limit since the plan, or 0
  uint64_t patience_ = 0;      // transitions that must follow a plan before a surprise counts
};

}  // namespace qbound
