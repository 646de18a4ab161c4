#pragma once

#include <functional>
#include <optional>

#include "server/bounds/block_tree.h"
#include "server/bounds/value_slopes/backup.h"
#include "server/bounds/value_slopes/pyramid_tree.h"
#include "server/space/archive.h"

namespace qbound {

// The thesis's blocks (12-2 to 12-5): each leaf of a block tree bounds Q* by two planes, which are
// level unless the approximator is sloped. A division into many sub-blocks is a run of cuts.
class PlaneTree {
 public:
  // A bound on Q* at one point, which the slopes carry to all others.
  struct Pyramid {
    Point apex;
    Interval bound;
    uint64_t position;  // of its transition
    double least_gain;  // at the apex, that is worth a division
    // Whether a leaf at this depth may be divided, at a cost of so many bytes.
    std::function<bool(int depth, size_t bytes)> may_divide;
  };

  struct Effect {
    double gain = 0;                  // in the mean width
    int visited = 0;                  // blocks
    std::optional<uint64_t> crossed;  // the position behind a plane that the pyramid contradicts
  };

  // `premises` must outlive the tree and its copies.
  explicit PlaneTree(const Premises& premises);

  // Algorithm 3.
  Interval At(const Point& point) const;

  // Algorithm 4: [max_a lower(s, a), max_a upper(s, a)].
  Interval Best(const Point& state) const;

  // In each leaf at `state`, the point within `limits` at which
  // lower_weight × lower + upper_weight × upper is highest, with that merit.
  std::vector<std::pair<double, Point>> Peaks(const Point& state, const Box& limits,
                                              double lower_weight, double upper_weight) const;

  // Where the bounds are furthest apart (11-1-7).
  Point Widest() const;

  // Algorithm 5.
  Effect Update(const Pyramid& pyramid);

  // Lowers the claim of the leaves at `point` to be the widest, until they next narrow. Otherwise
  // one that no sample can narrow would be suggested for ever.
  void Discourage(const Point& point);

  const Margins& margins() const { return margins_; }
  double mean_width() const { return mean_width_; }
  std::vector<Box> Cover(const Box& box, size_t most) const { return blocks_.Cover(box, most); }
  int leaves() const { return blocks_.leaves(); }
  size_t bytes() const { return blocks_.bytes() + planes_.bytes(); }

  void Save(ArchiveWriter& archive) const { Save(0, archive); }
  // Into a new tree.
  bool Load(ArchiveReader& archive);

 private:
  // Maxima over the leaves below a block.
  struct Summary {
    Interval highest;  // of the lower and of the upper bound
    // By side: a pyramid can narrow a leaf only if it comes below this somewhere in the block.
    std::array<double, 2> reach{};
    double claim = 0;  // the largest width ÷ (1 + misses)
    int row = 0;       // of a leaf, in `planes_`
    int misses = 0;    // of a leaf
  };
  using Tree = BlockTree<Summary>;
  using Parts = std::array<int, kMaxAxes>;
  struct Walk;

  // A row has one plane for each side: height(x) = base + Σ_i slope_i (x_i - box_i.lo).
  static constexpr int kBase = 0;
  static constexpr int kSource = 1;  // the position of its transition, or -1
  static constexpr int kSlopes = 2;

  const Space& space() const { return premises_->space(); }
  int plane_size() const { return kSlopes + space().size(); }
  const double* PlaneOf(int leaf, Side side) const {
    return &planes_[blocks_[leaf].data.row] + side * plane_size();
  }
  double* EditPlane(int leaf, Side side) {
    return &planes_.Edit(blocks_[leaf].data.row) + side * plane_size();
  }

  // Reading, in plane_tree.cc.
  Interval In(int leaf, const Box& box, const Point& point) const;
  Point Corner(int leaf, const Box& box, Axes axes, double lower_weight, double upper_weight) const;
  template <typename Wanted, typename Visit>
  void VisitAt(int index, const Point& state, Box& box, const Wanted& wanted,
               const Visit& visit) const;

  // Writing, in plane_update.cc.
  bool Descend(int index, double distance, bool inside, int depth, Walk& walk);
  bool UpdateLeaf(int leaf, bool inside, int depth, Walk& walk);
  bool Narrow(int leaf, Side side, const Point& offsets, Walk& walk);
  Parts PartsOf(const Box& box) const;
  void Divide(const Tree::Place& leaf, Parts parts);
  void Halve(const Tree::Place& leaf, int axis, double cut);
  void Discourage(const Tree::Place& place, const Point& point);

  // What both need.
  int MixedAxis(const Box& box) const;
  double ShareOf(const Box& box) const;
  double Middle(const double* plane, const Box& box) const;
  void SummariseLeaf(int leaf, const Box& box);
  void SummariseHalves(int index);
  void Save(int index, ArchiveWriter& archive) const;
  bool Load(const Tree::Place& place, ArchiveReader& archive);

  const Premises* premises_;
  Approximator approximator_;
  Margins margins_;
  Tree blocks_;
  PagedArray<double> planes_;
  double mean_width_;
};

}  // namespace qbound
