#include "server/frozen/guard.h"

#include <float.h>

struct QbSpan {
  double lo;
  double hi;
};

int QbIsOutsideEnvelope(const struct QbLayout* layout, const double* state) {
  for (int i = 0; i < layout->states; ++i) {
    const struct QbDimension* axis = &layout->state[i];
    const double number = QbDecode(axis, state[i]);
    if (number < axis->envelope[0] || number > axis->envelope[1]) return 1;
  }
  return 0;
}

// The coordinates within reach of a centre. They may pass the ends of a range.
static struct QbSpan QbAround(const struct QbDimension* axis, double centre, double reach) {
  struct QbSpan span = {centre, centre};
  if (axis->count > 0) {
    const double number = QbDecode(axis, centre);
    const double most = reach * (1 + 1e-9);  // 0.8 - 0.7 is just over 0.1
    while (span.lo > 0 && number - QbDecode(axis, span.lo - 1) <= most) --span.lo;
    while (span.hi + 1 < axis->count && QbDecode(axis, span.hi + 1) - number <= most) ++span.hi;
    return span;
  }
  reach = QbClamp(reach, 0, 2 * (axis->hi - axis->lo));
  span.lo -= reach;
  span.hi += reach;
  // Rounding must not carry an end beyond the reach.
  if (centre - span.lo > reach) span.lo += DBL_EPSILON * QbAbs(span.lo);
  if (span.hi - centre > reach) span.hi -= DBL_EPSILON * QbAbs(span.hi);
  span.lo = QbClamp(span.lo, -DBL_MAX, centre);
  span.hi = QbClamp(span.hi, centre, DBL_MAX);
  return span;
}

// The part of `span` in `outer`, or if there is none, the nearest end of that.
static struct QbSpan QbInside(struct QbSpan span, struct QbSpan outer) {
  span.lo = QbClamp(span.lo, outer.lo, outer.hi);
  span.hi = QbClamp(span.hi, outer.lo, outer.hi);
  return span;
}

static struct QbSpan QbAllowed(const struct QbDimension* axis, const struct QbGuard* guard, int a) {
  const struct QbTether* baseline = &guard->baseline;
  const struct QbTether* previous = &guard->previous;
  const double turn = axis->hi - axis->lo;
  struct QbSpan span = {-DBL_MAX, DBL_MAX};
  double last = previous->centre ? previous->centre[a] : 0;
  if (baseline->centre) {
    const double reach = guard->outside_envelope ? 0 : baseline->reach[a];
    const double centre = baseline->centre[a];
    if (!axis->periodic || 2 * reach < turn) span = QbAround(axis, centre, reach);
    if (axis->periodic && span.hi < DBL_MAX && 2 * QbAbs(last - centre) > turn) {
      last += last < centre ? turn : -turn;
    }
  }
  return previous->centre ? QbInside(QbAround(axis, last, previous->reach[a]), span) : span;
}

static double QbDistanceTo(const struct QbDimension* axis, struct QbSpan arc, double angle) {
  const double from_middle = QbAbs(QbDifference(axis, angle, 0.5 * arc.lo + 0.5 * arc.hi));
  return from_middle - 0.5 * (arc.hi - arc.lo);
}

int QbLeeway(const struct QbLayout* layout, const struct QbGuard* guard, const double* wish,
             struct QbLimits* limits) {
  int crosses = 0;
  for (int a = 0; a < layout->actions; ++a) {
    const struct QbDimension* axis = &layout->action[a];
    const struct QbSpan whole = {axis->count > 0 ? 0 : axis->lo,
                                 axis->count > 0 ? axis->count - 1 : axis->hi};
    const struct QbSpan allowed = QbAllowed(axis, guard, a);
    struct QbSpan span = QbInside(allowed, whole);
    if (axis->periodic && (allowed.lo < whole.lo || allowed.hi > whole.hi)) {
      const double turn = whole.hi - whole.lo;
      const double shift = allowed.lo < whole.lo ? turn : -turn;
      const struct QbSpan shifted = {allowed.lo + shift, allowed.hi + shift};
      const struct QbSpan beyond = QbInside(shifted, whole);
      if (allowed.lo + turn <= allowed.hi) {
        span = whole;
      } else if (allowed.hi < whole.lo || allowed.lo > whole.hi) {
        span = beyond;
      } else {
        crosses = 1;
        if (wish ? QbDistanceTo(axis, beyond, wish[a]) < QbDistanceTo(axis, span, wish[a])
                 : beyond.hi - beyond.lo > span.hi - span.lo) {
          span = beyond;
        }
      }
    }
    limits->lo[a] = span.lo;
    limits->hi[a] = span.hi;
  }
  return crosses;
}

void QbNearestAllowed(const struct QbLayout* layout, const struct QbGuard* guard, double* action) {
  const double* baseline = guard->baseline.centre;
  struct QbLimits limits;
  QbLeeway(layout, guard, baseline, &limits);
  for (int a = 0; a < layout->actions; ++a) {
    const double below = QbAbs(QbDifference(&layout->action[a], baseline[a], limits.lo[a]));
    const double above = QbAbs(QbDifference(&layout->action[a], baseline[a], limits.hi[a]));
    const int within = limits.lo[a] <= baseline[a] && baseline[a] <= limits.hi[a];
    action[a] = within ? baseline[a] : (below < above ? limits.lo[a] : limits.hi[a]);
  }
}
