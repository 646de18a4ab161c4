#include "server/estimate/vertices/dealer.h"

namespace qbound {

std::vector<Point> VertexDealer::Deal(int count, const Estimate& known) {
  const std::lock_guard lock(mutex_);
  const std::span entries(known.frozen().entries, known.frozen().entry_count);
  std::vector<Point> points;
  // One lap for what is missing, if anything is; it ends where it began.
  uint64_t lap = entries.size() == lattice_.pairs() ? 0 : lattice_.pairs();
  while (std::ssize(points) < count) {
    if (lap == 0 || !std::ranges::binary_search(entries, next_, {}, &QbEntry::key)) {
      points.push_back(lattice_.PointOf(next_));
    }
    if (lap > 0) --lap;
    next_ = (next_ + 1) % lattice_.pairs();
  }
  return points;
}

}  // namespace qbound
