// The flags that make a built-in simulator more like a real rig, for `plant` and `verify`.
#pragma once

#include "client/command/terminal/flags.h"
#include "client/plants/rig.h"

namespace qbound::command {

struct RigFlags {
  std::optional<double> rate;
  double gain = 1;
  int delay = 0;
  NumberField noise;

  bool any() const { return rate || gain != 1 || delay > 0 || !noise.empty(); }
  plants::Flaws flaws() const { return {gain, delay, {noise.begin(), noise.end()}}; }
};

void AddRigFlags(CLI::App& app, RigFlags& flags);

const plants::Plant& NamedPlant(const std::string& name);

// The plant at the flags' rate, with a spec that declares their delay and noise.
plants::Plant AsFlagged(plants::Plant plant, const RigFlags& flags);

// The plant at the period of a store's spec, which it takes on. It must have the plant's axes.
plants::Plant AsStored(plants::Plant plant, const RigFlags& flags, const std::string& store,
                       const v1::Spec& spec);

}  // namespace qbound::command
