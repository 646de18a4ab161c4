#pragma once

#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// A tree's numbers lie in columns, for vector instructions. These are the columns' offsets.
struct PyramidTree::Layout {
  using Block = PyramidTree::Block;
  using Fork = PyramidTree::Fork;

  explicit Layout(const PyramidTree& of) : tree(of), axes(of.space_->size()) {}

  // A leaf's list, with a number for each apex.
  static int Heights(Side side) { return side * kLeafSize; }
  static int Ids() { return 2 * kLeafSize; }
  static int Apexes(int axis) { return (3 + axis) * kLeafSize; }

  // A fork's table, with a number for each block. A floor is the higher of two: the lowest height,
  // and the plane base + Σ_i tilt_i (x_i - lo_i), with |tilt_i| ≤ weight_i.
  static int Lo(int axis) { return 2 * axis * kForkSize; }
  static int Hi(int axis) { return Lo(axis) + kForkSize; }
  int Lowest(Side side) const { return Lo(axes) + side * (2 + axes) * kForkSize; }
  int Base(Side side) const { return Lowest(side) + kForkSize; }
  int Tilt(Side side, int axis) const { return Base(side) + (1 + axis) * kForkSize; }
  static int TableSize(int axes) { return 4 * (axes + 1) * kForkSize; }

  const Fork& fork(int index) const { return tree.forks_[index]; }
  const double* table(int fork) const { return &tree.tables_[fork]; }
  const double* list(const Block& leaf) const { return &tree.lists_[leaf.index]; }
  double period(int axis) const { return tree.periods_[axis]; }

  const PyramidTree& tree;
  int axes;
};

}  // namespace qbound
