#pragma once

#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/sparse_fit.h"
#include "server/space/interval.h"

namespace qbound {

// One output before it joins the draft.
struct Regression {
  Formula formula;
  std::vector<QbNode> tree{{.input = -1}};
  Interval seen{0, 0};  // the hull of the targets
  double error = 0;     // root mean square
  bool exact = true;

  double At(const double* inputs) const {
    return formula.At(inputs) + QbTreeAt(tree.data(), 0, inputs);
  }
};

// Fits one output to rows in the order of time. A reward has more inputs than the draft has axes.
Task Regress(const Draft& draft, std::vector<Row> rows, int inputs, Regression& regression);

}  // namespace qbound
