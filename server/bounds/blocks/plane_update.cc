// How a PlaneTree takes in a pyramid: algorithm 5 of the thesis.
#include "server/bounds/blocks/plane_tree.h"

namespace qbound {
namespace {

// No sub-block is shorter than this share of its axis, or than this share of its distance from 0.
constexpr double kFinestSubBlock = 0x1p-30;
constexpr double kFinestPrecision = 0x1p-48;
constexpr int kMostMisses = UINT16_MAX;

// From `apex` to the low end of `span`. On a periodic axis, from the nearest of the apex's copies;
// the distance from any copy is at least the true one, so it gives a sound bound.
double OffsetOf(const Axis& axis, double apex, Interval span) {
  const double offset = span.lo - apex;
  if (!axis.periodic()) return offset;
  const double period = axis.range.width();
  return std::abs(offset + span.width() / 2) > period / 2 ? offset - std::copysign(period, offset)
                                                          : offset;
}

}  // namespace

struct PlaneTree::Walk {
  const Pyramid& pyramid;
  std::array<double, 2> heights;
  Box box;       // of the current block
  Point gaps{};  // from the apex to that box, by axis
  Effect effect;
};

PlaneTree::Effect PlaneTree::Update(const Pyramid& pyramid) {
  Walk walk{
      pyramid, {Height(pyramid.bound, kUpper), Height(pyramid.bound, kLower)}, premises_->box()};
  Descend(0, 0, true, 0, walk);
  mean_width_ -= walk.effect.gain;
  return walk.effect;
}

// Whether anything changed. `inside` says that the apex is in the block or on its surface.
bool PlaneTree::Descend(int index, double distance, bool inside, int depth, Walk& walk) {
  ++walk.effect.visited;
  const std::array<double, 2> reach = blocks_[index].data.reach;
  if (!inside && walk.heights[kUpper] + distance >= reach[kUpper] &&
      walk.heights[kLower] + distance >= reach[kLower]) {
    return false;
  }
  bool changed = blocks_[index].leaf() && UpdateLeaf(index, inside, depth, walk);
  if (blocks_[index].leaf()) return changed;

  // Copies, as an edit below may move the block's page.
  const int i = blocks_[index].axis;
  const int halves = blocks_[index].halves;
  const double cut = blocks_[index].cut;
  const Axis& axis = space().axes[i];
  const Interval span = walk.box[i];
  const double outer_gap = walk.gaps[i];
  for (const int half : {0, 1}) {
    walk.box[i] = Half(axis, span, cut, half);
    const double offset = OffsetOf(axis, walk.pyramid.apex[i], walk.box[i]);
    const double gap = walk.gaps[i] = std::max({0.0, offset, -offset - walk.box[i].width()});
    if (gap > 0 && axis.discrete()) continue;
    changed |= Descend(halves + half, distance + margins_.slopes[i] * (gap - outer_gap),
                       inside && gap == 0, depth + 1, walk);
  }
  walk.box[i] = span;
  walk.gaps[i] = outer_gap;
  if (changed) SummariseHalves(index);
  return changed;
}

// Narrows the leaf if it can be, and else divides it if that would help at the apex (12-3-2).
bool PlaneTree::UpdateLeaf(int leaf, bool inside, int depth, Walk& walk) {
  const Box& box = walk.box;
  Point offsets{};
  for (int i = 0; i < space().size(); ++i) {
    offsets[i] = OffsetOf(space().axes[i], walk.pyramid.apex[i], box[i]);
  }
  const auto divide = [&] {
    const Parts parts = PartsOf(box);
    size_t more = 1;
    for (int i = 0; i < space().size(); ++i) more *= parts[i];
    --more;
    const size_t bytes = more * 2 * (sizeof(Tree::Block) + plane_size() * sizeof(double));
    if (more == 0 || !walk.pyramid.may_divide(depth, bytes)) return false;
    Divide({leaf, depth, box}, parts);
    return true;
  };
  const auto cross = [&](Side side) {
    const double source = PlaneOf(leaf, side)[kSource];
    walk.effect.crossed = source < 0 ? walk.pyramid.position : static_cast<uint64_t>(source);
  };

  double gain_at_apex = 0;
  if (inside) {
    for (const Side side : {kUpper, kLower}) {
      const double* plane = PlaneOf(leaf, side);
      double height = plane[kBase];
      for (int i = 0; i < space().size(); ++i) height -= plane[kSlopes + i] * offsets[i];
      gain_at_apex = std::max(gain_at_apex, height - walk.heights[side]);
      if (height + walk.heights[1 - side] < -margins_.blur) cross(side);
    }
  }
  const bool worth_dividing = gain_at_apex > walk.pyramid.least_gain;
  if (MixedAxis(box) >= 0) return gain_at_apex > 0 && divide();
  // Fixed blocks are laid out by the first transition that they can take.
  if (approximator_.kind == Approximator::Kind::kFixedBlocks && inside && divide()) return true;

  const std::array narrowed{Narrow(leaf, kUpper, offsets, walk),
                            Narrow(leaf, kLower, offsets, walk)};
  if (!narrowed[kUpper] && !narrowed[kLower]) return worth_dividing && divide();
  const double* upper = PlaneOf(leaf, kUpper);
  const double* lower = PlaneOf(leaf, kLower);
  double narrowest = upper[kBase] + lower[kBase];
  for (int i = 0; i < space().size(); ++i) {
    narrowest += std::min(0.0, upper[kSlopes + i] + lower[kSlopes + i]) * box[i].width();
  }
  if (narrowest < -margins_.blur) cross(narrowed[kUpper] ? kLower : kUpper);
  blocks_.Edit(leaf).misses = 0;
  SummariseLeaf(leaf, box);
  return true;
}

// Replaces one plane by the lowest that stays above the pyramid, if that is lower in the middle of
// the leaf (12-4-1). Along each axis L |x - apex| is convex, so it lies under its chord, and under
// the higher of its two ends.
bool PlaneTree::Narrow(int leaf, Side side, const Point& offsets, Walk& walk) {
  const bool sloped = approximator_.kind == Approximator::Kind::kSlopedBlocks;
  double base = walk.heights[side] + margins_.rounding;
  double rise = 0;
  Point rises{};
  for (int i = 0; i < space().size(); ++i) {
    const double low_end = margins_.slopes[i] * std::abs(offsets[i]);
    const double high_end = margins_.slopes[i] * std::abs(offsets[i] + walk.box[i].width());
    base += sloped ? low_end : std::max(low_end, high_end);
    if (sloped) rise += rises[i] = high_end - low_end;
  }
  const double gain = Middle(PlaneOf(leaf, side), walk.box) - (base + rise / 2);
  if (!(gain > margins_.rounding)) return false;
  double* plane = EditPlane(leaf, side);
  plane[kBase] = base;
  plane[kSource] = static_cast<double>(walk.pyramid.position);
  for (int i = 0; i < space().size(); ++i) {
    // Where the two planes are parallel, rounding must not decide which corner is the widest.
    const bool beside = offsets[i] >= 0 || offsets[i] + walk.box[i].width() <= 0;
    plane[kSlopes + i] = rises[i] == 0 ? 0
                         : beside      ? std::copysign(margins_.slopes[i], rises[i])
                                       : rises[i] / walk.box[i].width();
  }
  walk.effect.gain += gain * ShareOf(walk.box);
  return true;
}

// Into how many parts a leaf divides along each axis. Discrete values are told apart first.
PlaneTree::Parts PlaneTree::PartsOf(const Box& box) const {
  Parts parts;
  parts.fill(1);
  if (const int mixed = MixedAxis(box); mixed >= 0) {
    parts[mixed] = 2;
    return parts;
  }
  for (int i = 0; i < space().size(); ++i) {
    const Interval range = space().axes[i].range;
    const bool laid_out = approximator_.kind == Approximator::Kind::kFixedBlocks && box[i] != range;
    const double finest =
        std::max(kFinestSubBlock * range.width(), kFinestPrecision * range.magnitude());
    if (!laid_out && margins_.slopes[i] > 0 &&
        box[i].width() > finest * approximator_.sub_blocks[i]) {
      parts[i] = approximator_.sub_blocks[i];
    }
  }
  return parts;
}

void PlaneTree::Divide(const Tree::Place& leaf, Parts parts) {
  int i = 0;
  while (i < space().size() && parts[i] <= 1) ++i;
  if (i == space().size()) return SummariseLeaf(leaf.block, leaf.box);
  const std::array counts{parts[i] / 2, parts[i] - parts[i] / 2};
  const Interval span = leaf.box[i];
  Halve(leaf, i,
        space().axes[i].discrete() ? Cut(space().axes[i], span)
                                   : span.lo + span.width() * counts[0] / parts[i]);
  for (const int half : {0, 1}) {
    Tree::Place part = leaf;
    blocks_.Enter(part, half);
    parts[i] = counts[half];
    Divide(part, parts);
  }
  SummariseHalves(leaf.block);
}

// Both halves keep the leaf's planes. The first keeps its row too.
void PlaneTree::Halve(const Tree::Place& leaf, int axis, double cut) {
  blocks_.Edit(leaf.block).misses = 0;
  const int halves = blocks_.Halve(leaf, axis, cut);
  const int row = planes_.Append();
  blocks_.Edit(halves + 1).row = row;
  for (const Side side : {kUpper, kLower}) {
    double* plane = EditPlane(halves + 1, side);
    std::copy_n(PlaneOf(halves, side), plane_size(), plane);
    const double slope = plane[kSlopes + axis];
    if (slope != 0) plane[kBase] += slope * (cut - leaf.box[axis].lo) + margins_.rounding;
  }
}

void PlaneTree::Discourage(const Point& point) { Discourage(blocks_.Root(), point); }

void PlaneTree::Discourage(const Tree::Place& place, const Point& point) {
  if (!Contains(place.box, point, AllAxes(space()))) return;
  if (blocks_[place.block].leaf()) {
    int& misses = blocks_.Edit(place.block).misses;
    misses = std::min(misses + 1, kMostMisses);
    return SummariseLeaf(place.block, place.box);
  }
  for (const int half : {0, 1}) {
    Tree::Place part = place;
    blocks_.Enter(part, half);
    Discourage(part, point);
  }
  SummariseHalves(place.block);
}

}  // namespace qbound
