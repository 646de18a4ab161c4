#include "client/command/simulation/rig_flags.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/past.h"

namespace qbound::command {

void AddRigFlags(CLI::App& app, RigFlags& flags) {
  app.option_defaults()->group("Like a real rig");
  app.add_option("--rate", flags.rate, "Steps a second. Default: the store's, or the plant's own")
      ->type_name("HZ")
      ->check(FromTo(1e-3, 1e4));
  app.add_option("--delay", flags.delay, "Steps until an action takes effect")
      ->type_name("N")
      ->check(FromTo(0, 1000));
  AddNumbers(app, "--noise", flags.noise, "The largest error of each measured axis");
  app.add_option("--gain", flags.gain, "The actuator multiplies each action by this")
      ->type_name("X")
      ->check(FromTo(0.01, 100));
}

const plants::Plant& NamedPlant(const std::string& name) {
  if (const plants::Plant* found = plants::Find(name)) return *found;
  throw std::runtime_error("no plant is called " + name + "; qbound plant lists them");
}

plants::Plant AsFlagged(plants::Plant plant, const RigFlags& flags) {
  if (flags.rate && plant.at_period == nullptr) {
    throw CLI::ValidationError("--rate", plant.name + " has only its own");
  }
  if (flags.rate) plant = plant.at_period(1 / *flags.rate);
  v1::Spec& spec = plant.spec;
  if (flags.gain != 1 && !spec.action(0).values().empty()) {
    throw CLI::ValidationError("--gain", plant.name + " has discrete actions");
  }
  if (!flags.noise.empty() &&
      (flags.noise.size() != spec.state_size() || std::ranges::min(flags.noise) < 0)) {
    throw CLI::ValidationError("--noise",
                               absl::StrCat("give one number from 0 up for each measured axis, ",
                                            spec.state_size(), " in all"));
  }
  for (int i = 0; i < flags.noise.size(); ++i)
    spec.mutable_state(i)->set_sensor_noise(flags.noise[i]);
  spec.set_delay(flags.delay);
  // The slopes are those of the plant as it comes.
  if (flags.rate || flags.gain != 1 || flags.delay > 0) spec.clear_assumption();
  return plant;
}

plants::Plant AsStored(plants::Plant plant, const RigFlags& flags, const std::string& store,
                       const v1::Spec& spec) {
  // A plant with sensors stands in for a real one, whose logs have named the store's axes.
  const auto fits = [&](const v1::Axis& own, const v1::Axis& stored) {
    return plant.sense != nullptr || own.name() == stored.name();
  };
  const auto measured = spec.state().begin() + client::Past(spec).measured();
  if (!std::equal(plant.spec.state().begin(), plant.spec.state().end(), spec.state().begin(),
                  measured, fits) ||
      !std::ranges::equal(plant.spec.action(), spec.action(), fits)) {
    throw std::runtime_error("the store " + store + " has other axes than " + plant.name +
                             ": name another");
  }
  if (flags.rate && !(std::abs(*flags.rate * spec.period() - 1) < 1e-6)) {
    throw std::runtime_error("the store " + store +
                             " has another period: drop --rate, or name another store");
  }
  if (spec.has_period() && plant.at_period != nullptr) plant = plant.at_period(spec.period());
  plant.spec = spec;
  return plant;
}

}  // namespace qbound::command
