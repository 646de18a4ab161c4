// Training a store on a built-in simulator.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "client/command/session.h"
#include "client/plants/plant.h"

namespace qbound::command {

enum class Sampling { kSuggested, kRandom, kOnline };

struct TrainingPlan {
  Sampling sampling = Sampling::kSuggested;
  // How many to add, at most.
  uint64_t transitions = 0;
  // Narrow V* over the plant's starts, and stop when its mean width is this.
  std::optional<double> gap;
  // No round starts after this long.
  double seconds = std::numeric_limits<double>::infinity();
  uint64_t seed = 0;
};

struct TrainingResult {
  uint64_t transitions = 0;
  double seconds = 0;
  std::optional<double> gap;
};

// Gathers transitions in rounds, and settles the store after each.
TrainingResult Train(Session& session, const plants::Plant& plant, const std::string& store,
                     const TrainingPlan& plan);

}  // namespace qbound::command
