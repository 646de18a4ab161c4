#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {
namespace {

// Blocks shorter than this share of their axis are not halved along it.
constexpr double kFinestBlock = 0x1p-30;

}  // namespace

struct PyramidTree::Walk {
  const Point& point;
  Search search;
  int axes;  // those that count
  Found best;
  Point gaps{};  // the weighted distance to the current block, by axis
};

PyramidTree::PyramidTree(const Space& space, const Point& weights)
    : space_(&space),
      weights_(weights),
      blocks_(space, {}),
      lists_(kApexes + space.size() * kLeafSize) {
  periods_.fill(kInfinity);
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].periodic()) periods_[i] = space.axes[i].range.width();
  }
  lists_.Append();
}

void PyramidTree::Put(int leaf, int id, const Point& apex, std::array<double, 2> heights) {
  Summary& summary = blocks_.Edit(leaf);
  double* slot = &lists_.Edit(summary.list) + summary.count++;
  for (const Side side : {kUpper, kLower}) {
    slot[side * kLeafSize] = heights[side];
    summary.lowest[side] = std::min(summary.lowest[side], heights[side]);
  }
  slot[kIds] = id;
  for (int i = 0; i < space_->size(); ++i) slot[kApexes + i * kLeafSize] = apex[i];
}

bool PyramidTree::Halve(const BlockTree<Summary>::Place& leaf) {
  const int axis = LongestAxis(leaf.box, weights_, AllAxes(*space_));
  if (axis < 0 || leaf.box[axis].width() < kFinestBlock * space_->axes[axis].range.width()) {
    return false;
  }
  const Summary whole = blocks_[leaf.block].data;
  const double* first = &lists_[whole.list];
  const std::vector<double> list(first, first + kApexes + space_->size() * kLeafSize);
  const int halves = blocks_.Halve(leaf, axis);
  blocks_.Edit(halves) = {.changed = whole.changed, .list = whole.list};
  blocks_.Edit(halves + 1) = {.changed = whole.changed, .list = lists_.Append()};
  for (int k = 0; k < kLeafSize; ++k) {
    Point apex{};
    for (int i = 0; i < space_->size(); ++i) apex[i] = list[kApexes + i * kLeafSize + k];
    Put(halves + blocks_[leaf.block].HalfOf(apex), static_cast<int>(list[kIds + k]), apex,
        {list[k], list[kLeafSize + k]});
  }
  return true;
}

void PyramidTree::Tighten(int id, const Point& apex, Interval bound, uint32_t time) {
  for (int index = 0;; index = blocks_[index].halves + blocks_[index].HalfOf(apex)) {
    Summary& summary = blocks_.Edit(index);
    summary.changed = time;
    for (const Side side : {kUpper, kLower}) {
      summary.lowest[side] = std::min(summary.lowest[side], Height(bound, side));
    }
    if (!blocks_[index].leaf()) continue;
    double* list = &lists_.Edit(summary.list);
    const auto slot = std::find(list + kIds, list + kIds + summary.count, id) - (list + kIds);
    for (const Side side : {kUpper, kLower}) list[side * kLeafSize + slot] = Height(bound, side);
    return;
  }
}

PyramidTree::Found PyramidTree::Lowest(const Point& point, const Search& search) const {
  Walk walk{.point = point,
            .search = search,
            .axes = search.any_action ? space_->states : space_->size(),
            .best = {.value = search.ceiling}};
  if (blocks_[0].data.changed >= search.since) Descend(blocks_[0], 0, walk);
  return walk.best;
}

void PyramidTree::Descend(const BlockTree<Summary>::Block& block, double distance,
                          Walk& walk) const {
  if (block.leaf()) {
    Scan(block.data, walk);
    return;
  }
  const int axis = block.axis;
  const double x = walk.point[axis];
  const double weight = axis < walk.axes ? weights_[axis] : 0;
  const double outer_gap = walk.gaps[axis];
  const auto gap_to = [&](double lo, double hi) {
    const double direct = std::max(0.0, std::max(lo - x, x - hi));
    return weight * std::min(direct, periods_[axis] - std::max(x - lo, hi - x));
  };
  const std::array gaps{gap_to(block.span.lo, block.cut), gap_to(block.cut, block.span.hi)};
  const std::array halves{&blocks_[block.halves], &blocks_[block.halves + 1]};
  std::array<double, 2> least{};  // no pyramid of that half is lower at the point
  for (int half = 0; half < 2; ++half) {
    least[half] = distance - outer_gap + gaps[half] +
                  (walk.search.flat ? 0 : halves[half]->data.lowest[walk.search.side]);
  }
  // The nearer half first: it leads straight to a good pyramid, which prunes the rest.
  const int first = (gaps[0] == gaps[1] ? least[1] < least[0] : gaps[1] < gaps[0]) ? 1 : 0;
  for (const int half : {first, 1 - first}) {
    if (least[half] >= walk.best.value || halves[half]->data.changed < walk.search.since ||
        walk.search.effort <= 0) {
      continue;
    }
    walk.gaps[axis] = gaps[half];
    Descend(*halves[half], distance - outer_gap + gaps[half], walk);
  }
  walk.gaps[axis] = outer_gap;
}

// One binary runs on any x86-64, and uses the widest vectors that it finds.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void PyramidTree::Scan(const Summary& leaf, Walk& walk) const {
  --walk.search.effort;
  const double* list = &lists_[leaf.list];
  std::array<double, kLeafSize> values{};
  if (!walk.search.flat) {
    std::copy_n(list + walk.search.side * kLeafSize, kLeafSize, values.begin());
  }
  for (int i = 0; i < walk.axes; ++i) {
    const double* apexes = list + kApexes + i * kLeafSize;
    const double x = walk.point[i];
    const double weight = weights_[i];
    const double period = periods_[i];
#pragma GCC unroll 1
    for (int k = 0; k < kLeafSize; ++k) {
      const double direct = std::abs(apexes[k] - x);
      const double around = period - direct;
      values[k] += weight * (around < direct ? around : direct);
    }
  }
  for (int k = 0; k < leaf.count; ++k) {
    if (values[k] < walk.best.value) walk.best = {static_cast<int>(list[kIds + k]), values[k]};
  }
}

}  // namespace qbound
