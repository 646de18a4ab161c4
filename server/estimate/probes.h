#pragma once

#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"
#include "server/estimate/mesh.h"

namespace qbound {

// Where the next mesh must be accurate: at the samples, and most where the values of the
// previous policy, if it has any, bend.
std::vector<Probe> ChooseProbes(std::span<const Sample> samples, const Draft& draft,
                                const QbPolicy& previous);

}  // namespace qbound
