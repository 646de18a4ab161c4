#pragma once

#include <span>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"
#include "server/estimate/task.h"

namespace qbound {

// Fits the model of a draft that has its frame: the change of state, the reward, the chance that a
// step ends the episode, and what that adds to its reward. Formulas are fitted to `chosen`, and the
// rare endings are learned from `all`.
Task FitModel(std::span<const Sample> chosen, std::span<const Sample> all, Draft& draft);

}  // namespace qbound
