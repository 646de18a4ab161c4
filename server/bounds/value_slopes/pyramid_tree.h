#pragma once

#include "server/bounds/block_tree.h"

namespace qbound {

// A lower bound on Q* is kept as an upper bound on -Q*, so one search serves both.
enum Side { kUpper = 0, kLower = 1 };

inline double Height(Interval bound, Side side) { return side == kUpper ? bound.hi : -bound.lo; }

// The envelope of the pyramids height_k + Σ_i weight_i |x_i - apex_k,i|. Each leaf of a block tree
// lists the apexes in it, and each block knows the lowest height below it, so a search visits only
// blocks that can beat the best pyramid so far.
class PyramidTree {
 public:
  static constexpr int kNone = -1;
  static constexpr int kLeafSize = 16;

  struct Search {
    Side side = kUpper;
    double ceiling = kInfinity;  // only pyramids that are lower than this at the point
    bool any_action = false;     // measure distance along the state axes alone
    bool flat = false;           // take every height as 0: the nearest apex
    uint32_t since = 0;          // only blocks that changed at this time or later
    int effort = 256;            // leaves to visit at most; any pyramid gives a sound bound
  };

  struct Found {
    int id = kNone;
    double value = kInfinity;  // the ceiling, if none is lower
  };

  // `space` must outlive the tree and its copies.
  PyramidTree(const Space& space, const Point& weights);

  // Adds a pyramid of infinite height, unless that needs a leaf below a depth where
  // `may_halve(depth)` is false, or apexes told apart that all but coincide.
  template <typename MayHalve>
  bool Insert(int id, const Point& apex, MayHalve may_halve) {
    auto place = blocks_.Find(apex);
    if (!may_halve(place.depth - 1)) return false;
    while (blocks_[place.block].data.count == kLeafSize) {
      if (!may_halve(place.depth) || !Halve(place)) return false;
      blocks_.Enter(place, blocks_[place.block].HalfOf(apex));
    }
    Put(place.block, id, apex, {kInfinity, kInfinity});
    return true;
  }

  // Lowers both pyramids of `id` to `bound`.
  void Tighten(int id, const Point& apex, Interval bound, uint32_t time);

  Found Lowest(const Point& point, const Search& search) const;

  // Σ_i weight_i |a_i - b_i| over `axes`, the short way round.
  double Distance(const double* a, const double* b, Axes axes) const {
    double sum = 0;
    for (int i = axes.first; i < axes.end; ++i) sum += weights_[i] * Gap(i, a[i], b[i]);
    return sum;
  }

  double Gap(int axis, double a, double b) const {
    return std::min(std::abs(a - b), periods_[axis] - std::abs(a - b));
  }

  const Space& space() const { return *space_; }
  const Point& weights() const { return weights_; }
  std::vector<Box> Cover(const Box& box, size_t most) const { return blocks_.Cover(box, most); }
  int leaves() const { return blocks_.leaves(); }
  size_t bytes() const { return blocks_.bytes() + lists_.bytes(); }

 private:
  struct Summary {
    std::array<double, 2> lowest{kInfinity, kInfinity};
    uint32_t changed = 0;
    int list = 0;  // of a leaf: its row in `lists_`
    int count = 0;
  };
  struct Walk;

  // A leaf's list is columns of kLeafSize numbers: the two heights, the ids, then each axis.
  static constexpr int kIds = 2 * kLeafSize;
  static constexpr int kApexes = 3 * kLeafSize;

  bool Halve(const BlockTree<Summary>::Place& leaf);
  void Put(int leaf, int id, const Point& apex, std::array<double, 2> heights);
  void Descend(const BlockTree<Summary>::Block& block, double distance, Walk& walk) const;
  void Scan(const Summary& leaf, Walk& walk) const;

  const Space* space_;
  Point weights_;
  Point periods_;  // infinite where an axis is not periodic
  BlockTree<Summary> blocks_;
  PagedArray<double> lists_;
};

}  // namespace qbound
