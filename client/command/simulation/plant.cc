// The plant subcommand: its flags and its report.
#include <google/protobuf/struct.pb.h>

#include <cmath>
#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/command/simulation/driving.h"
#include "client/command/simulation/rig_flags.h"
#include "client/command/simulation/training.h"
#include "client/command/terminal/findings.h"
#include "client/command/terminal/flags.h"

namespace qbound::command {
namespace {

struct PlantFlags {
  std::string name;
  std::string store;
  bool certify = false;
  bool print_spec = false;
  std::string sampling;
  std::optional<uint64_t> transitions;
  TrainingPlan training;
  NumberField start;
  DrivingPlan driving;
  v1::ActRequest request;  // for driving
  RigFlags rig;
  NumberField max_deviation;
  NumberField max_change;
  NumberField gains;
  std::vector<std::string> parameters;
  Wiring wiring;

  bool beside() const { return !max_deviation.empty(); }
};

const std::map<std::string, Sampling>& Samplings() {
  static const std::map<std::string, Sampling> samplings = {{"suggested", Sampling::kSuggested},
                                                            {"random", Sampling::kRandom},
                                                            {"online", Sampling::kOnline}};
  return samplings;
}

bool Certifies(const v1::Spec& spec) {
  return spec.assumption_case() != v1::Spec::ASSUMPTION_NOT_SET;
}

void ListPlants(const Session& session) {
  Table table({"PLANT", "CERTIFIED", "TASK"});
  google::protobuf::ListValue names;
  for (const plants::Plant& plant : plants::All()) {
    const char* otherwise = plant.certifying_spec ? "with --certify" : "no";
    table.Add({plant.name, Certifies(plant.spec) ? "yes" : otherwise, plant.summary});
    names.add_values()->set_string_value(plant.name);
  }
  session.Print(names, table.Text());
}

// The named plant, with the spec that the flags ask for.
plants::Plant ChoosePlant(const PlantFlags& flags) {
  plants::Plant plant = NamedPlant(flags.name);
  const bool certify = flags.certify || flags.training.gap;
  if (certify && plant.certifying_spec) {
    plant.spec = *plant.certifying_spec;
    plant.name += "-certified";
  }
  plant = AsFlagged(std::move(plant), flags.rig);
  if (certify && !Certifies(plant.spec)) {
    throw std::runtime_error(plant.name + (flags.rig.any() ? ", so changed," : "") +
                             " declares no slopes: drop --certify and --until-gap");
  }
  for (int i = 0; flags.beside() && i < std::ssize(plant.envelope); ++i) {
    *plant.spec.mutable_state(i)->mutable_envelope() = plant.envelope[i];
  }
  return plant;
}

void FillTraining(PlantFlags& flags, const plants::Plant& plant) {
  const bool like_a_rig = flags.rig.any() || flags.beside() || flags.wiring.drop > 0 ||
                          !flags.max_change.empty() || plant.sense != nullptr ||
                          client::Past(plant.spec).measured() < plant.spec.state_size();
  if (flags.sampling.empty()) {
    flags.sampling = Certifies(plant.spec) && !like_a_rig ? "suggested" : "online";
  }
  flags.training.sampling = Samplings().at(flags.sampling);
  if (like_a_rig && flags.training.sampling != Sampling::kOnline) {
    throw CLI::ValidationError("--sample", "a plant that is like a real rig can only be online");
  }
  flags.training.transitions = flags.transitions.value_or(flags.training.gap ? 10'000'000 : 1000);
}

void FillDriving(PlantFlags& flags, const plants::Plant& plant) {
  DrivingPlan& driving = flags.driving;
  if (driving.steps == 0) driving.steps = plant.episode_steps;
  if (driving.trace_every > 0) driving.episodes = std::max(driving.episodes, 1);
  if (flags.start.empty()) return;
  if (flags.start.size() != std::ssize(plant.starts)) {
    throw CLI::ValidationError(
        "--from", absl::StrCat("give one number for each state of the plant, ", plant.starts.size(),
                               " in all"));
  }
  driving.start.assign(flags.start.begin(), flags.start.end());
  driving.episodes = std::max(driving.episodes, 1);
  driving.trace_every = std::max(driving.trace_every, 1);
}

void FillWiring(PlantFlags& flags, const plants::Plant& plant) {
  Wiring& wiring = flags.wiring;
  wiring.flaws = flags.rig.flaws();
  wiring.max_change.assign(flags.max_change.begin(), flags.max_change.end());
  for (const std::string& text : flags.parameters) {
    const NumberField numbers = ParseNumbers("--parameters", text);
    if (numbers.size() != plant.spec.parameters_size()) {
      throw CLI::ValidationError("--parameters",
                                 absl::StrCat("give one number for each of the store's, ",
                                              plant.spec.parameters_size(), " in all"));
    }
    wiring.parameters.emplace_back(numbers.begin(), numbers.end());
  }
  if (!flags.beside()) return;
  wiring.max_deviation.assign(flags.max_deviation.begin(), flags.max_deviation.end());
  wiring.baseline_gains = plant.baseline_gains;
  if (!flags.gains.empty()) wiring.baseline_gains.assign(flags.gains.begin(), flags.gains.end());
  if (!plant.spec.action(0).values().empty()) {
    throw CLI::ValidationError("--max-deviation", plant.name + " has discrete actions");
  }
  if (const int measured = client::Past(plant.spec).measured();
      std::ssize(wiring.baseline_gains) != measured) {
    throw CLI::ValidationError(
        "--baseline-gains", absl::StrCat("give one for each measured axis, ", measured, " in all"));
  }
}

// A store with the plant's axes may keep a spec of its own: that is how slopes are tried out, and
// how one that has learned from logs is driven.
plants::Plant EnsureStore(Session& session, const plants::Plant& plant, const PlantFlags& flags) {
  v1::CreateStoreRequest request;
  request.set_store(flags.store);
  *request.mutable_spec() = plant.spec;
  const absl::Status status = session.client().CreateStore(request).status();
  if (!absl::IsAlreadyExists(status)) Must(status);
  plants::Plant stored =
      AsStored(plant, flags.rig, flags.store, session.GetStore(flags.store).spec());
  if (!status.ok()) {
    std::cerr << "The store " << flags.store
              << " keeps its own spec, which differs from the plant's.\n";
  }
  return stored;
}

void AddTraining(const TrainingResult& trained, const PlantFlags& flags, Findings& findings) {
  if (trained.transitions == 0) return;
  findings.Add("training seconds", trained.seconds);
  if (flags.training.sampling != Sampling::kOnline) return;
  findings.Add("terminated in training", trained.terminated);
  if (flags.beside()) findings.Add("baseline took over", trained.outside_envelope);
  if (trained.expected_gain) findings.Add("expected gain", *trained.expected_gain);
  if (flags.wiring.drop > 0) findings.Add("replies dropped", trained.dropped);
}

double MeanReturn(const std::vector<Episode>& episodes) {
  double total = 0;
  for (const Episode& episode : episodes) total += episode.total_reward;
  return total / static_cast<double>(episodes.size());
}

void AddDriving(Session& session, const plants::Plant& plant, const PlantFlags& flags,
                Findings& findings) {
  v1::ActRequest request = flags.request;
  request.set_store(flags.store);
  ClosedLoop loop(session, plant, flags.wiring, request);
  const std::vector<Episode> episodes = Drive(loop, flags.driving);
  const double count = episodes.size();
  double steps = 0;
  plants::Vector distance(episodes.front().final_state.size());
  for (const Episode& episode : episodes) {
    steps += episode.steps;
    for (size_t i = 0; i < distance.size(); ++i)
      distance[i] += std::abs(episode.final_state[i]) / count;
    if (!episode.trace.empty() && !session.json()) {
      std::cout << TraceText(episode, plant.spec, flags.driving) << "\n";
    }
    for (const ClosedLoop::Turn& turn : episode.trace) {
      findings.AddRow("trace", turn.transition.state(), turn.transition.action());
    }
  }
  findings.Add("episodes", count);
  findings.Add("terminated", std::ranges::count(episodes, true, &Episode::terminated));
  findings.Add("mean steps", steps / count);
  findings.Add("mean return", MeanReturn(episodes));
  if (flags.beside()) {
    ClosedLoop alone(session, plant, flags.wiring, std::nullopt);
    findings.Add("baseline return", MeanReturn(Drive(alone, flags.driving)));
  }
  findings.Add("mean final magnitude", distance);
}

void RunPlant(Session& session, PlantFlags flags) {
  if (flags.name.empty()) return ListPlants(session);
  plants::Plant plant = ChoosePlant(flags);
  if (flags.print_spec) return session.Print(plant.spec, JsonDocument(plant.spec));
  if (flags.store.empty()) flags.store = plant.name;
  plant = EnsureStore(session, plant, flags);
  FillTraining(flags, plant);
  FillDriving(flags, plant);
  FillWiring(flags, plant);

  const TrainingResult trained = Train(session, plant, flags.store, flags.training, flags.wiring);
  const v1::Store store = session.GetStore(flags.store);
  Findings findings;
  findings.Add("store", store.name());
  findings.Add("guarantee", EnumWord(v1::Guarantee_Name(store.guarantee())));
  findings.Add("transitions", store.transitions());
  AddTraining(trained, flags, findings);
  if (store.has_average_width()) findings.Add("average width", store.average_width());
  if (trained.gap) findings.Add("gap", *trained.gap);
  if (flags.driving.episodes > 0) AddDriving(session, plant, flags, findings);
  findings.Print(session);
  if (trained.gap > flags.training.gap) {
    throw std::runtime_error("the gap is still wider than --until-gap; run it again to go on");
  }
}

void AddWiringFlags(CLI::App& app, PlantFlags& flags) {
  AddRigFlags(app, flags.rig);
  app.add_option("--drop", flags.wiring.drop, "The share of replies that are lost")
      ->type_name("X")
      ->check(FromTo(0, 1));
  CLI::Option* beside = AddNumbers(app, "--max-deviation", flags.max_deviation,
                                   "Act beside a linear controller, and at most so far from it");
  AddNumbers(app, "--baseline-gains", flags.gains, "That controller's, if not the plant's own")
      ->needs(beside);
  AddNumbers(app, "--max-change", flags.max_change, "The most that an action changes in a step");
  app.add_option("--parameters", flags.parameters,
                 "Of the reward. If repeated, each holds for an equal part of an episode")
      ->type_name("X,...")
      ->allow_extra_args(false);
}

void AddTrainingFlags(CLI::App& app, PlantFlags& flags) {
  const auto positive = FromTo(1e-12, 1e12);
  app.option_defaults()->group("Training");
  app.add_option("--transitions", flags.transitions,
                 "How many steps to take. Default 1000, or at most 10 million with --until-gap")
      ->type_name("N")
      ->check(FromTo(0, 1e15));
  app.add_option("--sample", flags.sampling,
                 "Where: online is from resets only. Default suggested with slopes, else online")
      ->type_name("")
      ->check(CLI::IsMember(Samplings()));
  app.add_option("--until-gap", flags.training.gap,
                 "Stop when the mean width of V* over the plant's starts is this")
      ->type_name("X")
      ->check(positive);
  app.add_option("--time-limit", flags.training.seconds, "Start no round after this long")
      ->type_name("SECONDS")
      ->check(positive);
  app.add_option(
         "--seed", flags.training.seed,
         "Of random points and of resets in training. Not of suggested points, or of driving")
      ->type_name("N");
}

void AddDrivingFlags(CLI::App& app, PlantFlags& flags) {
  const auto add_count = [&](const char* flag, int& count, const char* help) {
    app.add_option(flag, count, help)->type_name("N")->check(FromTo(1, 1e6));
  };
  app.option_defaults()->group("Driving, after training");
  add_count("--episodes", flags.driving.episodes, "Drive this many, from seeded starts");
  AddNumbers(app, "--from", flags.start, "Drive from this state, and show the steps");
  add_count("--steps", flags.driving.steps, "The length of an episode, if not the plant's own");
  add_count("--trace", flags.driving.trace_every, "Show every Nth step");
  AddPolicy(app, [&flags](v1::Policy policy) { flags.request.set_policy(policy); });
  app.add_option("--version", *flags.request.mutable_version(),
                 "A pin, or latest. Default: the live one")
      ->type_name("NAME");
}

}  // namespace

void AddPlantCommand(CLI::App& app, Session& session) {
  app.group("Simulators");
  CLI::App& command = AddCommand(
      app, "plant", "Train a store on a built-in simulator, then drive the simulator",
      {"qbound plant slider --from 0.9,0",
       "qbound plant cart-pendulum --transitions 500 --episodes 100",
       "qbound plant cart-pendulum --max-deviation 3 --episodes 20",
       "qbound plant pendulum --rate 100 --delay 1 --noise 0,0.1 --drop 0.02",
       "qbound plant pendulum --until-gap 20", "qbound plant slider --transitions 0 --episodes 5"});
  const auto flags = std::make_shared<PlantFlags>();
  command.add_option("name", flags->name, "The plant. Without one, list them");
  command.add_option("--store", flags->store, "Default: the plant's name")->type_name("NAME");
  command.add_flag("--certify", flags->certify, "Use the plant's second spec, which has slopes");
  command.add_flag("--print-spec", flags->print_spec, "Only print the spec");
  AddTrainingFlags(command, *flags);
  AddWiringFlags(command, *flags);
  AddDrivingFlags(command, *flags);
  command.callback([&session, flags] { RunPlant(session, *flags); });
}

}  // namespace qbound::command
