#pragma once

#include "server/space/space.h"

namespace qbound {

// Keys in whose order near points mostly follow one another (Morton's): each further bit of a key
// halves a cell along the next axis. They have 62 bits at most.
class ZOrder {
 public:
  explicit ZOrder(int axes) : axes_(axes), bits_(std::min(62 / axes, 8)) {
    hull_.fill(kNothing);
    for (int n = 1; n < 1 << bits_; ++n) spread_[n] = spread_[n / 2] << axes | (n & 1);
  }

  // All points must be included before any gets its key.
  void Include(const Point& point) {
    for (int i = 0; i < axes_; ++i) hull_[i] = Hull(hull_[i], {point[i] / 2, point[i] / 2});
  }

  uint64_t Key(const Point& point) const {
    const double cells = 1 << bits_;
    uint64_t key = 0;
    for (int i = 0; i < axes_; ++i) {
      const double width = hull_[i].width();
      const double share = width > 0 ? (point[i] / 2 - hull_[i].lo) / width : 0;
      key |= spread_[static_cast<int>(std::min(share * cells, cells - 1))] << (axes_ - 1 - i);
    }
    return key;
  }

 private:
  int axes_;
  int bits_;                            // for each axis
  Box hull_;                            // halved, so that no width overflows
  std::array<uint64_t, 256> spread_{};  // a number with its bits `axes_` apart
};

}  // namespace qbound
