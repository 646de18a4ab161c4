// Running a store's policy on a built-in simulator. The steps are not submitted.
#pragma once

#include <vector>

#include "client/command/simulation/closed_loop.h"

namespace qbound::command {

struct DrivingPlan {
  int episodes = 0;
  int steps = 0;
  // Empty for the plant's own random starts.
  plants::Vector start;
  // Keep every nth step. 0 keeps none.
  int trace_every = 0;
};

struct Episode {
  int steps = 0;
  double total_reward = 0;
  bool terminated = false;
  plants::Vector final_state;
  std::vector<ClosedLoop::Turn> trace;
};

std::vector<Episode> Drive(ClosedLoop& loop, const DrivingPlan& plan);

std::string TraceText(const Episode& episode, const v1::Spec& spec, const DrivingPlan& plan);

}  // namespace qbound::command
