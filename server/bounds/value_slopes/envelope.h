#pragma once

#include "server/bounds/premises.h"
#include "server/bounds/samples.h"
#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// The pyramids of a working set: sample k bounds Q* at its input by `heights[k]`, and elsewhere by
// that interval widened by the distance Σ_i L_i |x_i - x_k,i| (thesis 11-1-9).
struct Envelope {
  explicit Envelope(const Premises& premises);

  PyramidTree tree;
  PagedArray<Interval> heights;
  double blur = 0;     // Σ_i L_i σ_i, and the rounding of one search
  double scatter = 0;  // Σ_i L_i (σ_i + 2δ_i) over the state axes
};

}  // namespace qbound
