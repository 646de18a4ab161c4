// How past values become part of the state. All numbers are the user's.
#pragma once

#include "server/frozen/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

// How many of the state's axes are measured. The rest hold past values.
int QbMeasured(const struct QbLayout* layout);

// After so many steps of an episode, every past value is one that really occurred.
int QbPastDepth(const struct QbLayout* layout);

// The first state of an episode, as if the plant had stood still under `action`. A null action is
// the one nearest to zero.
void QbFirstState(const struct QbLayout* layout, const double* measured, const double* action,
                  double* state);

// Turns `state` into the one that follows it, given the action that was sent to the plant there and
// the next measurement.
void QbNextState(const struct QbLayout* layout, const double* action, const double* measured,
                 double* state);

#ifdef __cplusplus
}
#endif
