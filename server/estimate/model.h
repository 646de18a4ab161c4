#pragma once

#include <span>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"
#include "server/parallel/task.h"

namespace qbound {

// Fits the model of a draft that has its frame: the change of state, the reward, the chance that a
// step ends the episode, and what that adds to its reward.
Task FitModel(std::vector<Sample> samples, Draft& draft);

}  // namespace qbound
