// Which actions a query allows: near the baseline, near the last action, and outside the envelope
// the baseline alone.
#pragma once

#include "server/frozen/layout.h"
#include "server/frozen/policy.h"

#ifdef __cplusplus
extern "C" {
#endif

// The actions whose numbers lie within `reach` of a centre, on each axis.
struct QbTether {
  const double* centre;  // in coordinates; null if there is no such limit
  const double* reach;   // 0 or more
};

struct QbGuard {
  struct QbTether baseline;
  struct QbTether previous;  // it gives way where the two conflict
  int outside_envelope;
};

// Of a state in coordinates.
int QbIsOutsideEnvelope(const struct QbLayout* layout, const double* state);

// Sets the ends of `limits`, which hold at least one action. They cannot cross the seam of a
// periodic axis: where the allowed arc does, they take the side nearer to the action `wish`, or
// without one the longer side. Returns whether that was so.
int QbLeeway(const struct QbLayout* layout, const struct QbGuard* guard, const double* wish,
             struct QbLimits* limits);

// The allowed action that is nearest to the baseline, which the guard must have.
void QbNearestAllowed(const struct QbLayout* layout, const struct QbGuard* guard, double* action);

#ifdef __cplusplus
}
#endif
