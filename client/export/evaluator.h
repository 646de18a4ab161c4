#pragma once

#include <string>

#include "client/frozen_policy.h"

namespace qbound::exported {

// server/frozen as one text, sized for this policy. Its functions' names begin with `name`.
std::string EvaluatorSource(const client::FrozenPolicy& policy, const std::string& name);

}  // namespace qbound::exported
