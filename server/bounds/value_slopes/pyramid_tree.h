#pragma once

#include "server/bounds/paged_array.h"
#include "server/space/box.h"

namespace qbound {

// A lower bound on Q* is kept as an upper bound on -Q*, so one search serves both.
enum Side { kUpper = 0, kLower = 1 };

inline double Height(Interval bound, Side side) { return side == kUpper ? bound.hi : -bound.lo; }

// The envelope of the pyramids height_k + Σ_i weight_i |x_i - apex_k,i|, numbered from 0.
//
// The box is halved again and again, and each leaf lists the apexes in it. Every block has a floor
// under the heights in it, so a search visits only blocks that can beat the best pyramid so far.
// Up to eight blocks share a fork, where they are judged together. A floor that is wrong could only
// hide a pyramid, and any pyramid gives a sound bound.
class PyramidTree {
 public:
  static constexpr int kNone = -1;
  static constexpr int kLeafSize = 16;
  static constexpr int kForkSize = 8;
  static constexpr int kFullEffort = 256;

  struct Search {
    Side side = kUpper;
    double ceiling = kInfinity;  // only pyramids that are lower than this at the point
    bool any_action = false;     // measure distance along the state axes alone
    bool flat = false;           // take every height as 0: the nearest apex
    int effort = kFullEffort;    // leaves to visit at most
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
  bool Insert(const Point& apex, MayHalve may_halve) {
    Seat seat = Find(apex, 0);
    if (!may_halve(BlockAt(seat).depth - 1)) return false;
    for (; BlockAt(seat).apexes == kLeafSize; seat = Find(apex, seat.fork)) {
      if (!may_halve(BlockAt(seat).depth) || !Halve(seat)) return false;
    }
    Put(seat, homes_.Append(), apex, {kInfinity, kInfinity});
    return true;
  }

  // Lowers both pyramids of `id` to `bound`.
  void Tighten(int id, Interval bound);

  // Tilts the floors to the heights as they are now, which makes searches quick.
  void FitFloors();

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

  // The pyramids that share a leaf with `id`, itself included.
  std::vector<int> Neighbours(int id) const;
  // All pyramids, in an order in which neighbours follow one another.
  std::vector<int> Tour() const;
  // The leaves that meet `within`; or, if they are more than `most`, the larger blocks above them.
  std::vector<Box> Cover(const Box& within, size_t most) const;

  const Space& space() const { return *space_; }
  const Point& weights() const { return weights_; }
  bool wraps() const { return wraps_; }
  int leaves() const { return lists_.size(); }
  size_t bytes() const {
    return forks_.bytes() + tables_.bytes() + lists_.bytes() + homes_.bytes();
  }

  // The layout, for the files that search and fit it.
  struct Layout;

 private:
  struct Seat {
    int fork = kNone;
    int lane = 0;
  };

  struct Block {
    int index = 0;       // of its list, or of its fork
    int16_t apexes = 0;  // kNone if it is a fork
    int16_t depth = 0;

    bool leaf() const { return apexes != kNone; }
  };

  struct Fork {
    Seat seat;  // in the fork above
    int size = 0;
    std::array<Block, kForkSize> blocks;
  };

  const Block& BlockAt(Seat seat) const { return forks_[seat.fork].blocks[seat.lane]; }
  Box BoxOf(Seat seat) const;
  Seat Find(const Point& apex, int fork) const;
  void AddLeaf(Seat seat, const Box& box, int list, int depth);
  bool Halve(Seat leaf);
  void Put(Seat leaf, int id, const Point& apex, std::array<double, 2> heights);
  void LowerFloors(Seat leaf, int first, int end);
  struct Trend;
  std::array<Trend, 2> TiltFloors(int fork);
  void Tilt(Seat seat, Side side, const Point& tilts);
  void List(const Block& block, std::vector<int>& ids) const;

  const Space* space_;
  Point weights_;
  Point periods_;       // infinite where an axis is not periodic
  bool wraps_ = false;  // some axis is periodic
  PagedArray<Fork> forks_;
  PagedArray<double> tables_;  // by fork
  PagedArray<double> lists_;   // by leaf
  PagedArray<Seat> homes_;     // by pyramid
};

}  // namespace qbound
