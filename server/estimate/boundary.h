#pragma once

#include <span>
#include <vector>

#include "server/estimate/sparse_fit.h"
#include "server/parallel/task.h"

namespace qbound {

struct Boundary {
  Formula log_odds;
  double cost = 0;  // its deviance plus the prices of its terms
};

// Separates the rows whose target is 1 from those where it is 0, by logistic regression on a few
// of the factors and products of two. It finds the slanted and curved edges that a tree can only
// approach in steps.
Task FitBoundary(std::span<const Row> rows, std::vector<Candidate> dictionary, Boundary& boundary);

}  // namespace qbound
