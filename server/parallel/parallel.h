#pragma once

#include "absl/functional/function_ref.h"

namespace qbound {

// Calls `body(first, end)` for ranges of at most `grain` that together make [0, count), on this
// thread and on any that are idle. The ranges do not depend on the machine, so no result need.
void ParallelFor(int count, int grain, absl::FunctionRef<void(int, int)> body);

// Lets all other threads go before this one, so that it never delays a query.
void GiveWay();

}  // namespace qbound
