#pragma once

#include "server/bounds/samples.h"
#include "server/bounds/value_slopes/backup.h"
#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// The pyramids of a working set: sample k bounds Q* at its input by `heights[k]`, and elsewhere by
// that interval widened by the distance Σ_i L_i |x_i - x_k,i| (thesis 11-1-9).
struct Envelope : Margins {
  explicit Envelope(const Premises& premises) : Margins(premises), tree(premises.space(), slopes) {}

  PyramidTree tree;
  PagedArray<Interval> heights;
};

}  // namespace qbound
