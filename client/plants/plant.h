// The built-in simulators.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qbound/v1/spec.pb.h"
#include "qbound/v1/transition.pb.h"

namespace qbound::plants {

using Vector = std::vector<double>;
using Numbers = std::span<const double>;
using Random = std::mt19937_64;

struct Step {
  Vector next_state;
  double reward = 0;
  bool terminated = false;
};

// A deterministic simulator that can be put in any state.
struct Plant {
  std::string name;
  std::string summary;
  v1::Spec spec;
  // A spec with slopes, for a plant whose own declares none.
  std::optional<v1::Spec> certifying_spec;
  // Takes the state, which is that of the spec unless there is `sense`, and the action.
  std::function<Step(Numbers state, Numbers action)> step;
  // The box that episodes start in.
  std::vector<v1::Range> starts;
  int episode_steps = 0;
  // What the sensors show of a state, if that is not all of it. Such a plant only runs as a Rig.
  Vector (*sense)(Numbers state) = nullptr;
  // The same plant with so many seconds a step, if it can have others.
  Plant (*at_period)(double seconds) = nullptr;
  // Optional: the gains of a poor linear controller, and where it should take over.
  Vector baseline_gains;
  std::vector<v1::Range> envelope;

  // Uniform over `starts`.
  Vector Start(Random& random) const;
  // Uniform over the axes of `spec`.
  v1::Point RandomPoint(Random& random) const;
  // A step, in the form that the server takes.
  v1::Transition Simulate(Numbers state, Numbers action) const;
  v1::Transition Simulate(const v1::Point& point) const;
};

const std::vector<Plant>& All();

// Null if no plant has that name.
const Plant* Find(std::string_view name);

}  // namespace qbound::plants
