#pragma once

#include <span>
#include <vector>

#include "server/estimate/tree.h"
#include "server/frozen/model.h"
#include "server/parallel/task.h"
#include "server/space/interval.h"

namespace qbound {

// A factor that a fit may use, and the evidence that it takes, as a chi-squared statistic.
struct Candidate {
  QbFactor factor;
  double price;
};

// Where a hinge may have its knot, on an input that was seen from `least` to `most`. Nearer to an
// end, noise over a short arm would give it a steep slope, and the model a cliff beyond the data.
inline Interval KnotRange(double least, double most) {
  return Interval{least, most}.Widened(-0.05 * (most - least));
}

// A sum of products of factors.
struct Formula {
  std::vector<QbFactor> factors;
  std::vector<QbTerm> terms;  // these number `factors` from 1

  double At(const double* inputs) const;
};

// Fits a formula of few terms to the rows, which are in the order of time. Terms are chosen by
// orthogonal least squares, each a known one times a further factor, as in Friedman's MARS.
// Physical laws are short in such terms, and then hold far beyond the data.
Task FitFormula(std::span<const Row> rows, std::vector<Candidate> dictionary, int max_terms,
                Formula& formula);

}  // namespace qbound
