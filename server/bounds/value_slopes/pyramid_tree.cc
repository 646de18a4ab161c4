#include "server/bounds/value_slopes/pyramid_tree.h"

#include <deque>

#include "server/bounds/value_slopes/pyramid_layout.h"

namespace qbound {
namespace {

// Blocks shorter than this share of their axis are not halved along it.
constexpr double kFinestBlock = 0x1p-30;

}  // namespace

PyramidTree::PyramidTree(const Space& space, const Point& weights)
    : space_(&space),
      weights_(weights),
      tables_(Layout::TableSize(space.size())),
      lists_(Layout::Apexes(space.size())) {
  periods_.fill(kInfinity);
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].periodic()) periods_[i] = space.axes[i].range.width();
    wraps_ |= space.axes[i].periodic();
  }
  tables_.Append();
  AddLeaf({forks_.Append(), 0}, space.box(), lists_.Append(), 0);
}

Box PyramidTree::BoxOf(Seat seat) const {
  const double* row = &tables_[seat.fork] + seat.lane;
  Box box{};
  for (int i = 0; i < space_->size(); ++i) box[i] = {row[Layout::Lo(i)], row[Layout::Hi(i)]};
  return box;
}

// The leaf below `fork` that holds `apex`. A point on a cut belongs to the block above it.
PyramidTree::Seat PyramidTree::Find(const Point& apex, int fork) const {
  while (true) {
    const double* table = &tables_[fork];
    std::array<double, kForkSize> misses{};
    for (int i = 0; i < space_->size(); ++i) {
      const Axis& axis = space_->axes[i];
      const double x = axis.range.Clamp(apex[i]);
      const double below = axis.discrete() || x == axis.range.hi ? -kInfinity : x;
      const double* lo = table + Layout::Lo(i);
      const double* hi = table + Layout::Hi(i);
      for (int lane = 0; lane < kForkSize; ++lane) {
        misses[lane] += (x < lo[lane]) | (x > hi[lane]) | (below == hi[lane]) ? 1.0 : 0.0;
      }
    }
    const auto nearest = std::min_element(misses.begin(), misses.begin() + forks_[fork].size);
    const Seat seat{fork, static_cast<int>(nearest - misses.begin())};
    if (BlockAt(seat).leaf()) return seat;
    fork = BlockAt(seat).index;
  }
}

void PyramidTree::AddLeaf(Seat seat, const Box& box, int list, int depth) {
  const Layout at(*this);
  Fork& fork = forks_.Edit(seat.fork);
  fork.size = std::max(fork.size, seat.lane + 1);
  fork.blocks[seat.lane] = {.index = list, .depth = static_cast<int16_t>(depth)};
  double* row = &tables_.Edit(seat.fork) + seat.lane;
  for (int i = 0; i < at.axes; ++i) {
    row[at.Lo(i)] = box[i].lo;
    row[at.Hi(i)] = box[i].hi;
  }
  for (const Side side : {kUpper, kLower}) row[at.Lowest(side)] = row[at.Base(side)] = kInfinity;
}

// Lowers the floors of a leaf, and of the blocks that hold it, under some of its apexes.
void PyramidTree::LowerFloors(Seat leaf, int first, int end) {
  const Layout at(*this);
  const double* list = at.list(BlockAt(leaf));
  for (Seat seat = leaf; seat.fork != kNone; seat = forks_[seat.fork].seat) {
    double* row = &tables_.Edit(seat.fork) + seat.lane;
    for (const Side side : {kUpper, kLower}) {
      double lowest = row[at.Lowest(side)];
      double base = row[at.Base(side)];
      for (int k = first; k < end; ++k) {
        double height = list[at.Heights(side) + k];
        lowest = std::min(lowest, height);
        for (int i = 0; i < at.axes; ++i) {
          height -= row[at.Tilt(side, i)] * (list[at.Apexes(i) + k] - row[at.Lo(i)]);
        }
        base = std::min(base, height);
      }
      row[at.Lowest(side)] = lowest;
      row[at.Base(side)] = base;
    }
  }
}

void PyramidTree::Put(Seat leaf, int id, const Point& apex, std::array<double, 2> heights) {
  Block& block = forks_.Edit(leaf.fork).blocks[leaf.lane];
  double* slot = &lists_.Edit(block.index) + block.apexes++;
  for (const Side side : {kUpper, kLower}) slot[Layout::Heights(side)] = heights[side];
  slot[Layout::Ids()] = id;
  for (int i = 0; i < space_->size(); ++i) slot[Layout::Apexes(i)] = apex[i];
  homes_.Edit(id) = leaf;
}

bool PyramidTree::Halve(Seat leaf) {
  const Layout at(*this);
  const Box box = BoxOf(leaf);
  const int axis = LongestAxis(box, weights_, AllAxes(*space_));
  if (axis < 0 || box[axis].width() < kFinestBlock * space_->axes[axis].range.width()) return false;
  const Block whole = BlockAt(leaf);
  const std::vector<double> list(at.list(whole), at.list(whole) + at.Apexes(at.axes));

  std::array halves{leaf, Seat{leaf.fork, forks_[leaf.fork].size}};
  if (halves[1].lane == kForkSize) {
    const int fork = forks_.Append({.seat = leaf});
    tables_.Append();
    forks_.Edit(leaf.fork).blocks[leaf.lane] = {fork, kNone, whole.depth};
    halves = {Seat{fork, 0}, Seat{fork, 1}};
  }
  const double cut = Cut(space_->axes[axis], box[axis]);
  for (int half = 0; half < 2; ++half) {
    Box part = box;
    part[axis] = Half(space_->axes[axis], box[axis], cut, half);
    AddLeaf(halves[half], part, half == 0 ? whole.index : lists_.Append(), whole.depth + 1);
    double* row = &tables_.Edit(halves[half].fork) + halves[half].lane;
    for (const Side side : {kUpper, kLower}) {
      for (int i = 0; i < at.axes; ++i) {
        row[at.Tilt(side, i)] = at.table(leaf.fork)[at.Tilt(side, i) + leaf.lane];
      }
    }
  }
  for (int k = 0; k < kLeafSize; ++k) {
    Point apex{};
    for (int i = 0; i < at.axes; ++i) apex[i] = list[at.Apexes(i) + k];
    Put(halves[apex[axis] >= cut ? 1 : 0], static_cast<int>(list[at.Ids() + k]), apex,
        {list[at.Heights(kUpper) + k], list[at.Heights(kLower) + k]});
  }
  for (const Seat half : halves) LowerFloors(half, 0, BlockAt(half).apexes);
  return true;
}

void PyramidTree::Tighten(int id, Interval bound) {
  const Seat leaf = homes_[id];
  double* list = &lists_.Edit(BlockAt(leaf).index);
  int slot = 0;
  while (list[Layout::Ids() + slot] != id) ++slot;
  for (const Side side : {kUpper, kLower}) list[Layout::Heights(side) + slot] = Height(bound, side);
  LowerFloors(leaf, slot, slot + 1);
}

void PyramidTree::List(const Block& block, std::vector<int>& ids) const {
  if (block.leaf()) {
    const double* first = &lists_[block.index] + Layout::Ids();
    ids.insert(ids.end(), first, first + block.apexes);
    return;
  }
  const Fork& fork = forks_[block.index];
  for (int lane = 0; lane < fork.size; ++lane) List(fork.blocks[lane], ids);
}

std::vector<int> PyramidTree::Neighbours(int id) const {
  std::vector<int> ids;
  List(BlockAt(homes_[id]), ids);
  return ids;
}

std::vector<int> PyramidTree::Tour() const {
  std::vector<int> ids;
  List({.apexes = kNone}, ids);
  return ids;
}

std::vector<Box> PyramidTree::Cover(const Box& within, size_t most) const {
  std::vector<Box> cover;
  std::deque<std::pair<Block, Box>> open{{{.apexes = kNone}, space_->box()}};
  for (; !open.empty(); open.pop_front()) {
    const auto [block, box] = open.front();
    if (block.leaf() || cover.size() + open.size() + forks_[block.index].size - 1 > most) {
      cover.push_back(box);
      continue;
    }
    for (Seat seat{block.index, 0}; seat.lane < forks_[seat.fork].size; ++seat.lane) {
      const Box part = BoxOf(seat);
      bool meets = true;
      for (int i = 0; i < space_->size(); ++i) {
        const Axis& axis = space_->axes[i];
        const double lo = axis.range.Clamp(within[i].lo);
        const bool closed = axis.discrete() || part[i].hi == axis.range.hi;
        meets &= axis.range.Clamp(within[i].hi) >= part[i].lo &&
                 (closed ? lo <= part[i].hi : lo < part[i].hi);
      }
      if (meets) open.emplace_back(BlockAt(seat), part);
    }
  }
  return cover;
}

}  // namespace qbound
