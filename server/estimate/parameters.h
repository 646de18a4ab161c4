#pragma once

#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/space/space.h"

// A plan treats the reward's parameters as further state axes that never move, so that one set of
// values serves them all. The model never sees them. These lift the store's points into that space.

namespace qbound {

// Its `parameters` remain, to tell how many of its state axes they are.
Space Lift(const Space& space);

// From state, action, parameters to state, parameters, action; and back.
Point Lift(const Space& space, Point query);
Point Lower(const Space& space, Point lifted);

// Consecutive `numbers` get parameters that cover their ranges evenly.
Transition Lift(const Space& space, Transition transition, uint64_t number);

// Gives a framed draft of the lifted space the reward that was declared.
void DeclareReward(const Space& lifted, std::span<const QbInstruction> reward, Draft& draft);

}  // namespace qbound
