#include "server/space/axis.h"

#include "server/space/dimension.h"

namespace qbound {

double Axis::Encode(double value) const {
  const QbDimension dimension = DimensionOf(*this);
  if (!discrete()) return QbIntoRange(&dimension, value);
  const int index = QbIndexOf(&dimension, value);
  return index < 0 ? std::numeric_limits<double>::quiet_NaN() : index;
}

double Axis::Decode(double coordinate) const {
  return discrete() ? values[static_cast<size_t>(coordinate)] : coordinate;
}

}  // namespace qbound
