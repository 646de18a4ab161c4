#pragma once

#include "server/bounds/samples.h"
#include "server/bounds/value_slopes/backup.h"
#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// Q* at some actions of a state is within a distance of the sample's bound. Links take most of a
// prover's memory, so they hold it in a float, rounded up. Its envelope makes and reads them.
struct Link {
  int sample = PyramidTree::kNone;
  float units = 0;
};

// The pyramids of a working set: sample k bounds Q* at its input by `heights[k]`, and elsewhere by
// that interval widened by the distance Σ_i L_i |x_i - x_k,i| (thesis 11-1-9).
struct Envelope : Margins {
  explicit Envelope(const Premises& premises)
      : Margins(premises),
        unit(std::exp2(std::logb(std::max(premises.value().width(), 0x1p-500)))),
        tree(premises.space(), slopes) {}

  Link LinkTo(int sample, double distance) const {
    constexpr float kFar = std::numeric_limits<float>::infinity();
    Link link{sample, distance / unit < 0x1p127 ? static_cast<float>(distance / unit) : kFar};
    if (Length(link) < distance) link.units = std::nextafter(link.units, kFar);
    return link;
  }

  double Length(Link link) const { return unit * link.units; }

  double unit;  // a power of two, so that lengths are exact
  PyramidTree tree;
  PagedArray<Interval> heights;
};

}  // namespace qbound
