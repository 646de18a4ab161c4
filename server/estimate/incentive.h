#pragma once

#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"

namespace qbound {

// Whether no state is yet known to be better than another, as before a sparse goal is found.
bool Aimless(const QbModel& model);

bool InEnvelope(const Space& space, const QbModel& model, const double* state);

// The size of reward per period that is worth acting for. Never 0.
double RewardSpread(std::span<const Sample> samples, const Draft& draft);

// What a period at each vertex is worth to the explorer, on top of the reward: `spread` far from
// all data, and nothing where they are densest or beyond the declared box. Beyond the envelope it
// is a cost.
std::vector<float> ExplorationBonus(const Space& space, const Draft& draft,
                                    std::span<const Sample> samples, std::span<const float> density,
                                    double spread);

}  // namespace qbound
