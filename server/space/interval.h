#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#ifdef __FAST_MATH__
#error "qbound's bounds are not sound under -ffast-math"
#endif

namespace qbound {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A closed interval. Its operations round to nearest; those who certify add a margin.
struct Interval {
  double lo = 0;
  double hi = 0;

  double width() const { return hi - lo; }
  double middle() const { return 0.5 * lo + 0.5 * hi; }
  double magnitude() const { return std::max(std::abs(lo), std::abs(hi)); }
  bool empty() const { return lo > hi; }
  bool Contains(double x) const { return lo <= x && x <= hi; }
  double Clamp(double x) const { return std::min(hi, std::max(lo, x)); }
  Interval Widened(double by) const { return {lo - by, hi + by}; }

  bool operator==(const Interval&) const = default;
};

inline constexpr Interval kEverything{-kInfinity, kInfinity};
inline constexpr Interval kNothing{kInfinity, -kInfinity};

inline Interval Hull(Interval a, Interval b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}

inline Interval Intersection(Interval a, Interval b) {
  return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)};
}

inline Interval operator+(Interval a, Interval b) { return {a.lo + b.lo, a.hi + b.hi}; }

inline Interval operator*(Interval a, Interval b) {
  const double p = a.lo * b.lo, q = a.lo * b.hi, r = a.hi * b.lo, s = a.hi * b.hi;
  return {std::min(std::min(p, q), std::min(r, s)), std::max(std::max(p, q), std::max(r, s))};
}

}  // namespace qbound
