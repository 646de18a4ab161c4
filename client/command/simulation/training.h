// Training a store on a built-in simulator.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "client/command/simulation/closed_loop.h"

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
  // Of on-line sampling: the episodes that ended, the steps outside the envelope, the lost replies.
  uint64_t terminated = 0;
  uint64_t outside_envelope = 0;
  uint64_t dropped = 0;
  // Over the last round: the mean of the gain that was expected over the baseline.
  std::optional<double> expected_gain;
};

// Gathers transitions in rounds, and settles the store after each.
TrainingResult Train(Session& session, const plants::Plant& plant, const std::string& store,
                     const TrainingPlan& plan, const Wiring& wiring);

}  // namespace qbound::command
