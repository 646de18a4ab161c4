#pragma once

#include <span>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"
#include "server/parallel/task.h"

namespace qbound {

// No affordable mesh is fine enough to hold a set-point smoothly, or at all in many dimensions.
// This gives a solved draft a linear-quadratic regulator, for the region in which that rehearses at
// least as well as the mesh does. The region may be empty.
Task AddRegulator(std::span<const Sample> samples, int take_count, Draft& draft);

// Chooses that region again, for a draft whose mesh has been made coarser.
void RefitRegulator(Draft& draft);

}  // namespace qbound
