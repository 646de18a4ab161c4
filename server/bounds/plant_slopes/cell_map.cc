#include "server/bounds/plant_slopes/cell_map.h"

namespace qbound {
namespace {

// A block this much narrower than the searched box answers for all of its cells. That keeps a
// coarse cell's backup cheap next to a finely divided region.
constexpr double kFineEnough = 1.0 / 6;
// For each combination of discrete actions.
constexpr int kMostOptions = 128;

}  // namespace

CellMap::CellMap(const Premises& given)
    : premises(&given),
      cells(given.space(), {.value = given.value()}),
      action_boxes(given.space().actions()) {
  options.Append();
  std::copy_n(given.box().begin() + given.space().states, given.space().actions(),
              &action_boxes.Edit(action_boxes.Append()));
}

Box CellMap::Inputs(Box cell, const Option& option) const {
  const Space& space = premises->space();
  std::copy_n(&action_boxes[option.actions], space.actions(), cell.begin() + space.states);
  return cell;
}

bool CellMap::HasAction(const Option& option, const Point& point) const {
  const Space& space = premises->space();
  const Interval* box = &action_boxes[option.actions];
  for (int i = space.states; i < space.size(); ++i, ++box) {
    // As in the block tree, a point on a cut belongs to the upper half.
    const bool on_cut =
        point[i] == box->hi && !space.axes[i].discrete() && box->hi < space.axes[i].range.hi;
    if (!box->Contains(point[i]) || on_cut) return false;
  }
  return true;
}

int CellMap::OptionAt(int cell, const Point& point) const {
  int option = cells[cell].data.first_option;
  while (options[option].next != kNone && !HasAction(options[option], point)) {
    option = options[option].next;
  }
  return option;
}

bool CellMap::MayHalveOptions(int count) const {
  const Space& space = premises->space();
  double most = kMostOptions;
  for (int i = space.states; i < space.size(); ++i) {
    if (space.axes[i].discrete()) most *= space.axes[i].range.width() + 1;
  }
  return count < most;
}

// upper = max r + γ × the largest upper V* over the successors; the lower bound likewise.
CellMap::Backed CellMap::Back(const Outcome& outcome, Side side) const {
  const Landing landing = premises->Land(outcome.successors);
  Backed backed{.bound = -kInfinity};
  if (landing.continues) {
    backed = landing.leaves ? Backed{.bound = Height(premises->value(), side)}
                            : Highest(landing.inside, side);
    backed.bound = Height(outcome.reward, side) + premises->discount() * backed.bound;
  }
  if (!landing.ending.empty()) backed.bound = std::max(backed.bound, Height(landing.ending, side));
  return backed;
}

CellMap::Backed CellMap::Highest(Box states, Side side) const {
  Backed highest{.bound = -kInfinity};
  Unwrap(states, 0, side, highest);
  highest.witness_bound = highest.bound;
  return highest;
}

// Searches the part of the box on either side of each periodic axis's seam.
void CellMap::Unwrap(Box& states, int axis, Side side, Backed& highest) const {
  const Space& space = premises->space();
  const auto crosses = [&](int i) {
    const Interval range = space.axes[i].range;
    return space.axes[i].periodic() && (states[i].lo <= range.lo || states[i].hi >= range.hi);
  };
  while (axis < space.states && !crosses(axis)) ++axis;
  if (axis == space.states) {
    Search(0, states, side, highest);
    return;
  }
  const Interval span = states[axis];
  const Interval range = space.axes[axis].range;
  // A steep plant can carry a narrow box many turns away.
  const double home = std::round((range.middle() - span.middle()) / range.width());
  for (const double turns : {0, -1, 1}) {
    const double shift = (home + turns) * range.width();
    states[axis] = Intersection({span.lo + shift, span.hi + shift}, range);
    if (span.width() >= range.width()) states[axis] = turns == 0 ? range : kNothing;
    if (!states[axis].empty()) Unwrap(states, axis + 1, side, highest);
  }
  states[axis] = span;
}

void CellMap::Search(int index, const Box& states, Side side, Backed& highest) const {
  while (true) {
    const auto& block = cells[index];
    const double height = Height(block.data.value, side);
    if (height <= highest.bound) return;
    const Interval span = states[block.axis];
    if (block.leaf() || block.span.width() < kFineEnough * span.width()) {
      highest = {.bound = height, .witness = index};
      return;
    }
    if (span.hi < block.cut || span.lo >= block.cut) {
      index = block.halves + (span.hi < block.cut ? 0 : 1);
      continue;
    }
    const bool second_is_higher = Height(cells[block.halves + 1].data.value, side) >
                                  Height(cells[block.halves].data.value, side);
    Search(block.halves + (second_is_higher ? 1 : 0), states, side, highest);
    index = block.halves + (second_is_higher ? 0 : 1);
  }
}

}  // namespace qbound
