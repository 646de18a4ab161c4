#include "server/space/box.h"

namespace qbound {

int LongestAxis(const Box& box, const Point& weights, Axes axes) {
  int longest = -1;
  double length = 0;
  for (int i = axes.first; i < axes.end; ++i) {
    if (weights[i] * box[i].width() > length) {
      length = weights[i] * box[i].width();
      longest = i;
    }
  }
  return longest;
}

Point PointAt(const Space& space, const Box& box, const Point& shares) {
  Point point{};
  for (int i = 0; i < space.size(); ++i) {
    const double offset = space.axes[i].discrete() ? std::floor(shares[i] * (box[i].width() + 1))
                                                   : shares[i] * box[i].width();
    point[i] = shares[i] == 0.5 && !space.axes[i].discrete() ? box[i].middle()
                                                             : box[i].Clamp(box[i].lo + offset);
    if (space.axes[i].periodic()) point[i] = space.axes[i].Encode(point[i]);
  }
  return point;
}

Point Centre(const Space& space, const Box& box) {
  Point halves;
  halves.fill(0.5);
  return PointAt(space, box, halves);
}

Box BoxAt(const Point& point) {
  Box box;
  std::ranges::transform(point, box.begin(), [](double x) { return Interval{x, x}; });
  return box;
}

bool Contains(const Box& box, const Point& point, Axes axes) {
  for (int i = axes.first; i < axes.end; ++i) {
    if (!box[i].Contains(point[i])) return false;
  }
  return true;
}

Point Clamped(const Box& box, Point point, Axes axes) {
  for (int i = axes.first; i < axes.end; ++i) point[i] = box[i].Clamp(point[i]);
  return point;
}

Point EvenShares(uint64_t index) {
  // Kronecker's sequence: share i is frac(index × √prime_i), here in 64-bit fixed point.
  static const auto kSteps = [] {
    constexpr std::array<int, kMaxAxes> kPrimes{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31};
    std::array<uint64_t, kMaxAxes> steps{};
    std::ranges::transform(kPrimes, steps.begin(), [](int prime) {
      return static_cast<uint64_t>(std::fmod(std::sqrt(prime), 1) * 0x1p64);
    });
    return steps;
  }();
  Point shares;
  for (int i = 0; i < kMaxAxes; ++i) {
    shares[i] = static_cast<double>(((index + 1) * kSteps[i]) >> 11) * 0x1p-53;
  }
  return shares;
}

}  // namespace qbound
