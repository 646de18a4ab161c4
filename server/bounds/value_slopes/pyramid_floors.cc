// Where Q* is nearly as steep as its declared slopes, a level floor rules out few blocks: all that
// lie downhill look promising. A floor that is tilted with the heights rules out nearly all.
#include "server/bounds/value_slopes/pyramid_layout.h"

namespace qbound {

// The sums behind a least-squares plane through some heights.
struct PyramidTree::Trend {
  // `x` is in shares of each axis.
  void Add(const Point& x, double height, int axes) {
    count += 1;
    heights += height;
    for (int i = 0; i < axes; ++i) {
      sums[i] += x[i];
      rises[i] += x[i] * height;
      for (int j = 0; j < axes; ++j) products[i][j] += x[i] * x[j];
    }
  }

  void Add(const Trend& other, int axes) {
    count += other.count;
    heights += other.heights;
    for (int i = 0; i < axes; ++i) {
      sums[i] += other.sums[i];
      rises[i] += other.rises[i];
      for (int j = 0; j < axes; ++j) products[i][j] += other.products[i][j];
    }
  }

  // Solves cov(x, x) tilts = cov(x, height) within |tilt_i| ≤ weight_i, by coordinate descent.
  Point Tilts(const Space& space, const Point& weights) const {
    Point tilts{};
    for (int round = 0; round < 3 && count > space.size(); ++round) {
      for (int i = 0; i < space.size(); ++i) {
        const auto covariance = [&](int j) { return products[i][j] - sums[i] * sums[j] / count; };
        if (space.axes[i].discrete() || !(covariance(i) > 0)) continue;
        double left = rises[i] - sums[i] * heights / count;
        for (int j = 0; j < space.size(); ++j) left -= covariance(j) * tilts[j];
        const double most = weights[i] * space.axes[i].range.width();
        tilts[i] = Interval{-most, most}.Clamp(tilts[i] + left / covariance(i));
      }
    }
    for (int i = 0; i < space.size(); ++i) {
      if (tilts[i] != 0) tilts[i] /= space.axes[i].range.width();
    }
    return tilts;
  }

  double count = 0;
  double heights = 0;
  Point sums{};
  Point rises{};
  std::array<Point, kMaxAxes> products{};
};

void PyramidTree::Tilt(Seat seat, Side side, const Point& tilts) {
  const Layout at(*this);
  double* row = &tables_.Edit(seat.fork) + seat.lane;
  row[at.Base(side)] = kInfinity;
  for (int i = 0; i < at.axes; ++i) row[at.Tilt(side, i)] = tilts[i];
}

// A leaf has too few apexes for a trend of its own, so it takes its fork's.
std::array<PyramidTree::Trend, 2> PyramidTree::TiltFloors(int fork) {
  const Layout at(*this);
  const Fork parts = forks_[fork];
  Point scales{};
  for (int i = 0; i < at.axes; ++i) {
    if (!space_->axes[i].discrete()) scales[i] = 1 / space_->axes[i].range.width();
  }
  std::array<Trend, 2> trends;
  for (int lane = 0; lane < parts.size; ++lane) {
    const Block& block = parts.blocks[lane];
    for (int k = 0; k < block.apexes; ++k) {
      const double* slot = at.list(block) + k;
      if (slot[at.Heights(kUpper)] == kInfinity) continue;
      Point x{};
      for (int i = 0; i < at.axes; ++i) {
        x[i] = scales[i] * (slot[at.Apexes(i)] - space_->axes[i].range.lo);
      }
      for (const Side side : {kUpper, kLower}) trends[side].Add(x, slot[at.Heights(side)], at.axes);
    }
    if (block.leaf()) continue;
    const std::array<Trend, 2> below = TiltFloors(block.index);
    for (const Side side : {kUpper, kLower}) {
      Tilt({fork, lane}, side, below[side].Tilts(*space_, weights_));
      trends[side].Add(below[side], at.axes);
    }
  }
  for (const Side side : {kUpper, kLower}) {
    const Point tilts = trends[side].Tilts(*space_, weights_);
    for (int lane = 0; lane < parts.size; ++lane) {
      if (parts.blocks[lane].leaf()) Tilt({fork, lane}, side, tilts);
    }
  }
  return trends;
}

void PyramidTree::FitFloors() {
  TiltFloors(0);
  for (int fork = 0; fork < forks_.size(); ++fork) {
    for (int lane = 0; lane < forks_[fork].size; ++lane) {
      const Block block = BlockAt({fork, lane});
      if (block.leaf()) LowerFloors({fork, lane}, 0, block.apexes);
    }
  }
}

}  // namespace qbound
