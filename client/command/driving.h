// Running a store's policy on a built-in simulator. The steps are not submitted.
#pragma once

#include <string>
#include <vector>

#include "client/command/session.h"
#include "client/plants/plant.h"

namespace qbound::command {

struct DrivingPlan {
  int episodes = 0;
  int steps = 0;
  // Empty for the plant's own random starts.
  plants::Vector start;
  v1::Policy policy = v1::POLICY_UNSPECIFIED;
  // Print every nth step. 0 prints none.
  int trace_every = 0;
};

struct Episode {
  int steps = 0;
  double total_reward = 0;
  bool terminated = false;
  plants::Vector final_state;
};

std::vector<Episode> Drive(Session& session, const plants::Plant& plant, const std::string& store,
                           const DrivingPlan& plan);

}  // namespace qbound::command
