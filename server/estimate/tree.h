#pragma once

#include <span>
#include <vector>

#include "server/frozen/model.h"

namespace qbound {

// One observation to regress on.
struct Row {
  const double* inputs;
  double target;
  double weight = 1;
  int age = 0;  // these two as in Sample
  bool crowded = false;
};

struct TreeOptions {
  // For each input, the factor on the gain of splitting it. Of two that explain the same, the one
  // with the larger factor is taken.
  std::vector<double> preference;
  // For targets of 0 and 1. A lone group of ones then gets a roomy box, not the thinnest slice
  // that isolates it. Only the inputs from this one on bound the box; none if negative.
  int enclose_from = -1;
  int min_leaf = 1;      // rows
  double leaf_cost = 0;  // the squared error that a further leaf must remove
};

// A regression tree with constant leaves (CART), grown and then pruned. Its root is node 0.
std::vector<QbNode> GrowTree(std::span<const Row> rows, const TreeOptions& options);

}  // namespace qbound
