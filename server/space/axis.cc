#include "server/space/axis.h"

namespace qbound {

double Axis::Encode(double value) const {
  if (discrete()) {
    // A plant that keeps its numbers in float32 cannot send 0.1, only the nearest float.
    const auto next = std::ranges::lower_bound(values, value);
    if (next != values.end() && (*next == value || static_cast<float>(*next) == value)) {
      return static_cast<double>(next - values.begin());
    }
    if (next != values.begin() && static_cast<float>(next[-1]) == value) {
      return static_cast<double>(next - values.begin() - 1);
    }
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (!periodic() || range.Contains(value)) return value;
  return range.Clamp(range.middle() + Difference(value, range.middle()));
}

double Axis::Decode(double coordinate) const {
  return discrete() ? values[static_cast<size_t>(coordinate)] : coordinate;
}

}  // namespace qbound
