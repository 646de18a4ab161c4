#include "server/store/evidence/statistics.h"

#include <cmath>

namespace qbound {
namespace {

// Σ_{k ≤ events} C(n, k) p^k (1 - p)^(n - k). Terms go by their logarithms, as the first underflow.
double BinomialAtMost(int events, int n, double p) {
  double sum = 0;
  double term = n * std::log1p(-p);
  for (int k = 0; k <= events; ++k) {
    sum += std::exp(term);
    term += std::log((n - k) / (k + 1.0) * p / (1 - p));
  }
  return sum;
}

}  // namespace

double ChanceAtMost(int events, int trials, double confidence) {
  double low = 0;
  double high = 1;
  while (events < trials && high - low > 1e-12) {
    const double p = (low + high) / 2;
    (BinomialAtMost(events, trials, p) > 1 - confidence ? low : high) = p;
  }
  return high;
}

}  // namespace qbound
