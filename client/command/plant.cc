// The plant subcommand: its flags and its report.
#include <google/protobuf/struct.pb.h>

#include <cmath>
#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/command/driving.h"
#include "client/command/input.h"
#include "client/command/session.h"
#include "client/command/text.h"
#include "client/command/training.h"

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
  const plants::Plant* found = plants::Find(flags.name);
  if (found == nullptr) {
    throw std::runtime_error("no plant is called " + flags.name + "; qbound plant lists them");
  }
  plants::Plant plant = *found;
  if (!flags.certify && !flags.training.gap) return plant;
  plant.spec = plant.certifying_spec.value_or(plant.spec);
  if (!Certifies(plant.spec)) {
    throw std::runtime_error(plant.name + " declares no slopes: drop --certify and --until-gap");
  }
  if (plant.certifying_spec) plant.name += "-certified";
  return plant;
}

void FillDefaults(PlantFlags& flags, const plants::Plant& plant) {
  if (flags.store.empty()) flags.store = plant.name;
  if (flags.sampling.empty()) flags.sampling = Certifies(plant.spec) ? "suggested" : "online";
  flags.training.sampling = Samplings().at(flags.sampling);
  flags.training.transitions = flags.transitions.value_or(flags.training.gap ? 10'000'000 : 1000);

  DrivingPlan& driving = flags.driving;
  if (driving.steps == 0) driving.steps = plant.episode_steps;
  if (flags.start.empty()) return;
  if (flags.start.size() != plant.spec.state_size()) {
    throw CLI::ValidationError("--from", absl::StrCat("give one number for each state axis, ",
                                                      plant.spec.state_size(), " in all"));
  }
  driving.start.assign(flags.start.begin(), flags.start.end());
  driving.episodes = std::max(driving.episodes, 1);
  driving.trace_every = std::max(driving.trace_every, 1);
}

// A store with the plant's axes may keep a spec of its own: that is how slopes are tried out.
void EnsureStore(Session& session, const plants::Plant& plant, const std::string& store) {
  v1::CreateStoreRequest request;
  request.set_store(store);
  *request.mutable_spec() = plant.spec;
  const absl::Status status = session.client().CreateStore(request).status();
  if (!absl::IsAlreadyExists(status)) return Must(status);
  const v1::Spec spec = session.GetStore(store).spec();
  if (PointHeadings(spec) != PointHeadings(plant.spec) ||
      spec.state_size() != plant.spec.state_size()) {
    throw std::runtime_error("the store " + store + " has other axes: name another with --store");
  }
  std::cerr << "The store " << store << " keeps its own spec, which differs from the plant's.\n";
}

// Named results, for people and for scripts at once.
class Report {
 public:
  void Add(const std::string& name, const std::string& text) {
    Field(name).set_string_value(text);
    table_.Add({name, text});
  }
  void Add(const std::string& name, double number) {
    Field(name).set_number_value(number);
    table_.Add(
        {name, number == std::floor(number) ? absl::StrFormat("%.0f", number) : Number(number)});
  }
  void Add(const std::string& name, const plants::Vector& numbers) {
    auto& list = *Field(name).mutable_list_value();
    for (const double number : numbers) list.add_values()->set_number_value(number);
    table_.Add({name, NumberList(numbers)});
  }
  void Print(const Session& session) const { session.Print(json_, table_.Text()); }

 private:
  google::protobuf::Value& Field(std::string name) {
    std::ranges::replace(name, ' ', '_');
    return (*json_.mutable_fields())[name];
  }

  google::protobuf::Struct json_;
  Table table_;
};

void Summarize(const std::vector<Episode>& episodes, Report& report) {
  const double count = episodes.size();
  double total_reward = 0;
  double steps = 0;
  plants::Vector distance(episodes.front().final_state.size());
  for (const Episode& episode : episodes) {
    total_reward += episode.total_reward;
    steps += episode.steps;
    for (size_t i = 0; i < distance.size(); ++i)
      distance[i] += std::abs(episode.final_state[i]) / count;
  }
  report.Add("episodes", count);
  report.Add("terminated", std::ranges::count(episodes, true, &Episode::terminated));
  report.Add("mean steps", steps / count);
  report.Add("mean return", total_reward / count);
  report.Add("mean final magnitude", distance);
}

void RunPlant(Session& session, PlantFlags flags) {
  if (flags.name.empty()) return ListPlants(session);
  const plants::Plant plant = ChoosePlant(flags);
  if (flags.print_spec) return session.Print(plant.spec, JsonDocument(plant.spec));
  FillDefaults(flags, plant);
  EnsureStore(session, plant, flags.store);

  const TrainingResult trained = Train(session, plant, flags.store, flags.training);
  const v1::Store store = session.GetStore(flags.store);
  Report report;
  report.Add("store", store.name());
  report.Add("guarantee", EnumWord(v1::Guarantee_Name(store.guarantee())));
  report.Add("transitions", store.transitions());
  if (trained.transitions > 0) report.Add("training seconds", trained.seconds);
  if (store.has_average_width()) report.Add("average width", store.average_width());
  if (trained.gap) report.Add("gap", *trained.gap);
  if (flags.driving.episodes > 0)
    Summarize(Drive(session, plant, flags.store, flags.driving), report);
  report.Print(session);
  if (trained.gap > flags.training.gap) {
    throw std::runtime_error("the gap is still wider than --until-gap; run it again to go on");
  }
}

void AddTrainingFlags(CLI::App& app, PlantFlags& flags) {
  const auto positive = FromTo(1e-12, 1e12);
  app.option_defaults()->group("Training");
  app.add_option("--transitions", flags.transitions,
                 "How many to add. Default 1000, or at most 10 million with --until-gap")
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
  app.add_option("--seed", flags.training.seed, "Of the random points and resets")->type_name("N");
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
  AddPolicy(app, [&flags](v1::Policy policy) { flags.driving.policy = policy; });
}

}  // namespace

void AddPlantCommand(CLI::App& app, Session& session) {
  app.group("Simulators");
  CLI::App& command = AddCommand(
      app, "plant", "Train a store on a built-in simulator, then drive the simulator",
      {"qbound plant slider --from 0.9,0",
       "qbound plant cart-pendulum --transitions 500 --episodes 100",
       "qbound plant pendulum --until-gap 20", "qbound plant slider --transitions 0 --episodes 5"});
  const auto flags = std::make_shared<PlantFlags>();
  command.add_option("name", flags->name, "The plant. Without one, list them");
  command.add_option("--store", flags->store, "Default: the plant's name")->type_name("NAME");
  command.add_flag("--certify", flags->certify, "Use the plant's second spec, which has slopes");
  command.add_flag("--print-spec", flags->print_spec, "Only print the spec");
  AddTrainingFlags(command, *flags);
  AddDrivingFlags(command, *flags);
  command.callback([&session, flags] { RunPlant(session, *flags); });
}

}  // namespace qbound::command
