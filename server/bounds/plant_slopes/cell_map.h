#pragma once

#include "server/bounds/block_tree.h"
#include "server/bounds/plant_slopes/enclosure.h"
#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// Bounds on V* over cells of states. Each cell divides the actions into options, and each option
// has an anchor: the sample from which its steps are enclosed.
struct CellMap {
  static constexpr int kNone = -1;

  struct Cell {
    Interval value;        // holds V* at every state of the block
    int first_option = 0;  // of a leaf
    // Of a leaf: the options behind its upper and its lower bound.
    std::array<int, 2> best{};
  };

  struct Option {
    int actions = 0;  // a row of `action_boxes`
    int anchor = kNone;
    int next = kNone;  // in the same cell
  };

  // One end of Q* over a box of inputs, and the block whose bound on V* decided it, if any.
  struct Backed {
    double bound = 0;
    int witness = kNone;
    double witness_bound = 0;
  };

  // `given` must outlive the map and its copies.
  explicit CellMap(const Premises& given);

  // The cell's states with the option's actions.
  Box Inputs(Box cell, const Option& option) const;
  bool HasAction(const Option& option, const Point& point) const;
  // The option of `cell` that has the point's action.
  int OptionAt(int cell, const Point& point) const;

  // Whether a cell with this many options may get more. Queries and halving go through them all.
  bool MayHalveOptions(int count) const;

  // Backs one side of Q* up from the cells that `outcome` can reach. As with pyramids, the bound is
  // a height: of Q* on the upper side, of -Q* on the lower.
  Backed Back(const Outcome& outcome, Side side) const;

  // The largest height of V* over a box of states, whose periodic axes may be unwrapped.
  Backed Highest(Box states, Side side) const;

  size_t bytes() const { return cells.bytes() + options.bytes() + action_boxes.bytes(); }

  const Premises* premises;
  BlockTree<Cell> cells;
  PagedArray<Option> options;
  PagedArray<Interval> action_boxes;  // the halves of a box are made once and shared by all cells

 private:
  void Unwrap(Box& states, int axis, Side side, Backed& highest) const;
  void Search(int index, const Box& states, Side side, Backed& highest) const;
};

}  // namespace qbound
