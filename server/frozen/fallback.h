// What a loop does when a query cannot be asked.
#pragma once

#include "server/frozen/decision.h"

#ifdef __cplusplus
extern "C" {
#endif

// An action within its range, whatever the query holds; any of its parts may be null. The baseline
// is brought into the range. Where it is not finite the previous action stands in, or else zero.
// The limits then hold as in QbDecide, and a bad state counts as outside the envelope.
void QbFallback(const struct QbLayout* layout, const struct QbQuery* query, double* action);

#ifdef __cplusplus
}
#endif
