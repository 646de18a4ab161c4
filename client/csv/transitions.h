#pragma once

#include <functional>

#include "client/csv/plan.h"
#include "qbound/v1/transition.pb.h"

namespace qbound::csv {

// Passes on the transitions of one of the plan's files. It throws at a row that the store would
// refuse or could not learn from. Returns the rows, read to their end.
Rows ReadTransitions(const Plan& plan, size_t file, const OnProgress& on_progress,
                     const std::function<void(const v1::Transition&)>& visit);

}  // namespace qbound::csv
