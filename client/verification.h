#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/client.h"
#include "qbound/v1/verify.pb.h"

namespace qbound::client {

struct Simulator {
  std::function<v1::Observation(uint32_t seed)> reset;
  std::function<v1::Observation(std::span<const double> action)> step;
};

// Gives the action for a measurement. `first` says that an episode begins.
using OwnController =
    std::function<std::vector<double>(std::span<const double> measurement, bool first)>;

// Runs the trial's version, or else `controller`, on the simulator. See docs/rig.md.
absl::StatusOr<v1::Evidence> Verify(const Client& client, v1::Trial trial,
                                    const Simulator& simulator,
                                    const OwnController& controller = nullptr);

}  // namespace qbound::client
