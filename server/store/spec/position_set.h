#pragma once

#include <cstdint>
#include <vector>

#include "qbound/v1/transition.pb.h"

namespace qbound {

// A set of log positions, as runs.
class PositionSet {
 public:
  using Runs = google::protobuf::RepeatedPtrField<v1::Positions>;

  PositionSet() = default;
  explicit PositionSet(const Runs& runs);

  // Adds [begin, end), which must not begin before the set's end.
  void Append(uint64_t begin, uint64_t end);

  bool Contains(uint64_t position) const;
  uint64_t size() const;
  int runs() const { return static_cast<int>(edges_.size() / 2); }
  Runs ToRuns() const;

  PositionSet With(const PositionSet& other) const { return Combine(other, true); }
  PositionSet Without(const PositionSet& other) const { return Combine(other, false); }

 private:
  PositionSet Combine(const PositionSet& other, bool include) const;

  std::vector<uint64_t> edges_;  // ascending: each run's begin and end
};

}  // namespace qbound
