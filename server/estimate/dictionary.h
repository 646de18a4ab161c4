#pragma once

#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/sparse_fit.h"

namespace qbound {

// The factors that a fit to these rows may use, on their first `inputs` inputs.
std::vector<Candidate> Dictionary(const Draft& draft, std::span<const Row> rows, int inputs);

}  // namespace qbound
