#pragma once

#include <mutex>

#include "server/estimate/vertices/lattice.h"

namespace qbound {

// Hands out the pairs of a fixed mesh, round and round. Thread-safe.
class VertexDealer {
 public:
  VertexDealer(Space space, const FixedMesh& mesh) : lattice_(std::move(space), mesh) {}

  // Those that `known` has no value for come first.
  std::vector<Point> Deal(int count, const Estimate& known);

 private:
  const Lattice lattice_;
  std::mutex mutex_;
  uint64_t next_ = 0;
};

}  // namespace qbound
