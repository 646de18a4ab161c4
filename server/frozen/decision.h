// A whole query in the user's numbers, as a client or a device answers it.
#pragma once

#include "server/frozen/guard.h"

#ifdef __cplusplus
extern "C" {
#endif

// As ActRequest in policy.proto. Either of the last two pairs may be null.
struct QbQuery {
  const double* state;
  const double* parameters;
  const double* baseline;
  const double* max_deviation;
  const double* previous_action;
  const double* max_change;
};

// What QbDecide notes, as bits.
enum {
  kQbUnlearned = 1,  // the state is far from all data, so the action is a guess
  kQbOutsideEnvelope = 2,
  kQbBadState = 4,  // these three mark a number that its axis cannot take, such as NaN
  kQbBadParameters = 8,
  kQbBadGuard = 16,
  kQbBadInput = kQbBadState | kQbBadParameters | kQbBadGuard
};

// What is wrong, given notes with a bit of kQbBadInput.
const char* QbProblem(int notes);

// Whether a policy has these axes, as QbDecide requires.
int QbFits(const struct QbPolicy* policy, const struct QbLayout* layout);

// After bad input the action is the baseline as it was given, or without one is left as it was.
// A null policy needs a baseline, and takes the allowed action that is nearest to it.
int QbDecide(const struct QbPolicy* policy, const struct QbLayout* layout,
             const struct QbQuery* query, double* action);

// Whether a store would take the numbers of this step.
int QbIsStep(const struct QbLayout* layout, const double* state, const double* action,
             const double* next_state);

#ifdef __cplusplus
}
#endif
