#pragma once

#include "server/frozen/layout.h"
#include "server/space/axis.h"

namespace qbound {

// An axis as server/frozen reads it. It points into the axis.
inline QbDimension DimensionOf(const Axis& axis) {
  return {.lo = axis.range.lo,
          .hi = axis.range.hi,
          .envelope = {axis.envelope.lo, axis.envelope.hi},
          .values = axis.values.data(),
          .count = axis.discrete() ? static_cast<int>(axis.values.size()) : 0,
          .periodic = axis.periodic(),
          .previous = axis.previous};
}

}  // namespace qbound
