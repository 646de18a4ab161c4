#include "server/bounds/plant_slopes/placement.h"

namespace qbound {

int NextAxis(const Space& space, const Box& inputs, const Point& sensitivity, Axes axes) {
  for (int i = axes.first; i < axes.end; ++i) {
    if (space.axes[i].discrete() && inputs[i].width() > 0) return i;
  }
  const int axis = LongestAxis(inputs, sensitivity, axes);
  return axis >= 0 && inputs[axis].width() > 0x1p-44 * inputs[axis].magnitude() ? axis : -1;
}

Point Ideal(const Space& space, const Box& inputs) {
  Point ideal = Centre(space, inputs);
  for (int i = space.states; i < space.size(); ++i) {
    const Axis& axis = space.axes[i];
    const bool low = inputs[i].lo == axis.range.lo;
    const bool high = inputs[i].hi == axis.range.hi;
    if (axis.kind == Axis::Kind::kContinuous && low != high) {
      ideal[i] = low ? axis.range.lo : axis.range.hi;
    }
  }
  return ideal;
}

bool IsOwn(const Space& space, const Samples& samples, int anchor, const Box& inputs) {
  if (anchor < 0) return false;
  for (int i = 0; i < space.size(); ++i) {
    const double x = samples.from(anchor)[i];
    const Interval range = space.axes[i].range;
    // A sample on a cut was the centre of a larger box. One at an axis's end has no other home.
    const bool on_cut = (x == inputs[i].lo || x == inputs[i].hi) && x != range.lo && x != range.hi;
    if (!inputs[i].Contains(x) || (on_cut && !space.axes[i].discrete())) return false;
  }
  return true;
}

}  // namespace qbound
