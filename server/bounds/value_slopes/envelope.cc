#include "server/bounds/value_slopes/envelope.h"

namespace qbound {
namespace {

// Another discrete value is so far away that no bound carries over.
Point PyramidSlopes(const Premises& premises) {
  Point slopes = std::get<ValueSlopes>(premises.declared().slopes).slopes;
  for (int i = 0; i < premises.space().size(); ++i) {
    if (premises.space().axes[i].discrete()) slopes[i] = 0x1p40 * premises.value().width();
  }
  return slopes;
}

}  // namespace

Envelope::Envelope(const Premises& premises) : tree(premises.space(), PyramidSlopes(premises)) {
  double scale = 4 * premises.value().magnitude();
  for (int i = 0; i < premises.space().size(); ++i) {
    if (premises.space().axes[i].discrete()) continue;
    const double slope = tree.weights()[i];
    blur += slope * premises.blur()[i];
    if (i < premises.space().states) scatter += slope * premises.scatter()[i];
    scale += slope * premises.box()[i].width();
  }
  blur += kRoundingMargin * (scale + blur + scatter);
}

}  // namespace qbound
