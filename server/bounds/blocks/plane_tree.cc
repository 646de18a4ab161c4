#include "server/bounds/blocks/plane_tree.h"

namespace qbound {
namespace {

// More cuts than a division's least size allows on all axes together.
constexpr int kDeepestLeaf = 1024;

}  // namespace

PlaneTree::PlaneTree(const Premises& premises)
    : premises_(&premises),
      approximator_(std::get<ValueSlopes>(premises.declared().slopes).approximator),
      margins_(premises),
      blocks_(premises.space(), {}),
      planes_(2 * plane_size()),
      mean_width_(premises.value().width()) {
  planes_.Append();
  for (const Side side : {kUpper, kLower}) {
    EditPlane(0, side)[kBase] = Height(premises.value(), side);
    EditPlane(0, side)[kSource] = -1;
  }
  SummariseLeaf(0, premises.box());
}

Interval PlaneTree::In(int leaf, const Box& box, const Point& point) const {
  const double* upper = PlaneOf(leaf, kUpper);
  const double* lower = PlaneOf(leaf, kLower);
  Interval bound{-lower[kBase], upper[kBase]};
  for (int i = 0; i < space().size(); ++i) {
    bound.lo -= lower[kSlopes + i] * (point[i] - box[i].lo);
    bound.hi += upper[kSlopes + i] * (point[i] - box[i].lo);
  }
  return bound;
}

Interval PlaneTree::At(const Point& point) const {
  const Tree::Place leaf = blocks_.Find(point);
  return In(leaf.block, leaf.box, point);
}

// Along `axes`, where in `box` the weighted sum of the leaf's bounds is highest: in the middle if
// it is level.
Point PlaneTree::Corner(int leaf, const Box& box, Axes axes, double lower_weight,
                        double upper_weight) const {
  Point corner = Centre(space(), box);
  for (int i = axes.first; i < axes.end; ++i) {
    const double slope = upper_weight * PlaneOf(leaf, kUpper)[kSlopes + i] -
                         lower_weight * PlaneOf(leaf, kLower)[kSlopes + i];
    if (slope != 0) corner[i] = slope > 0 ? box[i].hi : box[i].lo;
  }
  return corner;
}

// Visits the leaves at `state`, through blocks whose summary is wanted.
template <typename Wanted, typename Visit>
void PlaneTree::VisitAt(int index, const Point& state, Box& box, const Wanted& wanted,
                        const Visit& visit) const {
  const Tree::Block& block = blocks_[index];
  if (!wanted(block.data)) return;
  if (block.leaf()) return visit(index);
  const int axis = block.axis;
  const auto enter = [&](int half) {
    box[axis] = Half(space().axes[axis], block.span, block.cut, half);
    VisitAt(block.halves + half, state, box, wanted, visit);
    box[axis] = block.span;
  };
  if (axis < space().states) return enter(block.HalfOf(state));
  const int first = blocks_[block.halves + 1].data.highest.hi == block.data.highest.hi ? 1 : 0;
  enter(first);
  enter(1 - first);
}

Interval PlaneTree::Best(const Point& state) const {
  Interval best{-kInfinity, -kInfinity};
  Box box = premises_->box();
  Point lowest_actions = state;
  const auto can_win = [&](const Summary& below) {
    return below.highest.lo > best.lo || below.highest.hi > best.hi;
  };
  VisitAt(0, state, box, can_win, [&](int leaf) {
    for (int i = space().states; i < space().size(); ++i) lowest_actions[i] = box[i].lo;
    Interval peak = In(leaf, box, lowest_actions);
    for (int i = space().states; i < space().size(); ++i) {
      peak.lo += std::max(0.0, -PlaneOf(leaf, kLower)[kSlopes + i]) * box[i].width();
      peak.hi += std::max(0.0, PlaneOf(leaf, kUpper)[kSlopes + i]) * box[i].width();
    }
    best = {std::max(best.lo, peak.lo), std::max(best.hi, peak.hi)};
  });
  return best;
}

std::vector<std::pair<double, Point>> PlaneTree::Peaks(const Point& state, const Box& limits,
                                                       double lower_weight,
                                                       double upper_weight) const {
  std::vector<std::pair<double, Point>> peaks;
  Box box = premises_->box();
  const auto any = [](const Summary&) { return true; };
  VisitAt(0, state, box, any, [&](int leaf) {
    Box allowed = BoxAt(state);
    for (int i = space().states; i < space().size(); ++i) {
      allowed[i] = box[i];
      // A point on a cut belongs to the leaf above it.
      if (!space().axes[i].discrete() && box[i].hi < space().axes[i].range.hi) {
        allowed[i].hi = std::nextafter(box[i].hi, -kInfinity);
      }
      allowed[i] = Intersection(allowed[i], limits[i]);
      if (allowed[i].empty()) return;
    }
    const Point peak = Corner(leaf, allowed, ActionAxes(space()), lower_weight, upper_weight);
    const Interval bound = In(leaf, box, peak);
    peaks.emplace_back(lower_weight * bound.lo + upper_weight * bound.hi, peak);
  });
  return peaks;
}

Point PlaneTree::Widest() const {
  Tree::Place place = blocks_.Root();
  while (!blocks_[place.block].leaf()) {
    const int halves = blocks_[place.block].halves;
    blocks_.Enter(place, blocks_[halves + 1].data.claim > blocks_[halves].data.claim ? 1 : 0);
  }
  return Corner(place.block, place.box, AllAxes(space()), -1, 1);
}

// A discrete axis on which the box has several values, or -1. No pyramid bounds all of such a box.
int PlaneTree::MixedAxis(const Box& box) const {
  for (int i = 0; i < space().size(); ++i) {
    if (space().axes[i].discrete() && box[i].width() > 0) return i;
  }
  return -1;
}

double PlaneTree::ShareOf(const Box& box) const {
  double share = 1;
  for (int i = 0; i < space().size(); ++i) {
    const double ends = space().axes[i].discrete() ? 1 : 0;
    share *= (box[i].width() + ends) / (space().axes[i].range.width() + ends);
  }
  return share;
}

double PlaneTree::Middle(const double* plane, const Box& box) const {
  double height = plane[kBase];
  for (int i = 0; i < space().size(); ++i) height += plane[kSlopes + i] * box[i].width() / 2;
  return height;
}

void PlaneTree::SummariseLeaf(int leaf, const Box& box) {
  const double* upper = PlaneOf(leaf, kUpper);
  const double* lower = PlaneOf(leaf, kLower);
  Interval highest{-lower[kBase], upper[kBase]};
  double widest = highest.width();
  // A plane over a pyramid is, in the middle, at least this far above the pyramid's lowest point.
  double rise = 0;
  for (int i = 0; i < space().size(); ++i) {
    highest.lo += std::max(0.0, -lower[kSlopes + i]) * box[i].width();
    highest.hi += std::max(0.0, upper[kSlopes + i]) * box[i].width();
    widest += std::max(0.0, upper[kSlopes + i] + lower[kSlopes + i]) * box[i].width();
    rise += margins_.slopes[i] * box[i].width() / 2;
  }
  Summary& summary = blocks_.Edit(leaf);
  summary.highest = highest;
  summary.reach = {Middle(upper, box) - rise, Middle(lower, box) - rise};
  summary.claim = widest / (1 + summary.misses);
}

void PlaneTree::SummariseHalves(int index) {
  Summary& whole = blocks_.Edit(index);
  const Summary& a = blocks_[blocks_[index].halves].data;
  const Summary& b = blocks_[blocks_[index].halves + 1].data;
  whole.highest = {std::max(a.highest.lo, b.highest.lo), std::max(a.highest.hi, b.highest.hi)};
  whole.reach = {std::max(a.reach[0], b.reach[0]), std::max(a.reach[1], b.reach[1])};
  whole.claim = std::max(a.claim, b.claim);
}

// Depth first: a cut's axis and place and then its halves, or -1 and a leaf's row.
void PlaneTree::Save(int index, ArchiveWriter& archive) const {
  const Tree::Block& block = blocks_[index];
  archive.Write<int8_t>(block.leaf() ? -1 : static_cast<int>(block.axis));
  if (block.leaf()) {
    archive.Write<uint16_t>(block.data.misses);
    for (const double x : std::span(PlaneOf(index, kUpper), 2 * plane_size())) archive.Write(x);
    return;
  }
  archive.Write(block.cut);
  Save(block.halves, archive);
  Save(block.halves + 1, archive);
}

bool PlaneTree::Load(ArchiveReader& archive) {
  mean_width_ = 0;
  return Load(blocks_.Root(), archive);
}

bool PlaneTree::Load(const Tree::Place& place, ArchiveReader& archive) {
  const auto axis = archive.Read<int8_t>();
  if (axis < 0) {
    blocks_.Edit(place.block).misses = archive.Read<uint16_t>();
    for (const Side side : {kUpper, kLower}) {
      const std::span plane(EditPlane(place.block, side), plane_size());
      for (double& x : plane) x = archive.Read<double>();
      const auto finite = [](double x) { return std::isfinite(x); };
      if (!std::ranges::all_of(plane, finite) || std::abs(plane[kSource]) > 0x1p53) return false;
      mean_width_ += ShareOf(place.box) * Middle(plane.data(), place.box);
    }
    SummariseLeaf(place.block, place.box);
    return archive.ok();
  }
  const auto cut = archive.Read<double>();
  if (!archive.ok() || axis >= space().size() || place.depth >= kDeepestLeaf ||
      !(place.box[axis].lo < cut && cut < place.box[axis].hi) ||
      (space().axes[axis].discrete() && cut != Cut(space().axes[axis], place.box[axis]))) {
    return false;
  }
  Halve(place, axis, cut);
  for (const int half : {0, 1}) {
    Tree::Place part = place;
    blocks_.Enter(part, half);
    if (!Load(part, archive)) return false;
  }
  SummariseHalves(place.block);
  return true;
}

}  // namespace qbound
