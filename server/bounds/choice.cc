#include "server/bounds/choice.h"

namespace qbound {
namespace {

double Merit(Interval q, Rule rule) {
  switch (rule) {
    case Rule::kLower:
      return q.lo;
    case Rule::kUpper:
      return q.hi;
    case Rule::kMidpoint:
      return q.middle();
    case Rule::kWidest:
      return q.width();
  }
  return 0;
}

}  // namespace

Point Choose(const Bounds& bounds, const Point& state, const Box& limits, Rule rule,
             const Admission& admission) {
  Point best{};
  std::pair best_rank(false, -kInfinity);
  for (const Point& candidate : bounds.Candidates(state, limits)) {
    const Interval q = bounds.Q(candidate);
    const bool admitted = admission.Admits(q);
    const std::pair rank(admitted, Merit(q, admitted ? rule : Rule::kLower));
    if (rank > best_rank) {
      best = candidate;
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace qbound
