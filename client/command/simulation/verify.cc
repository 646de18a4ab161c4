// The verify subcommand: evidence on a controller, from a simulator.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/command/session.h"
#include "client/command/simulation/child.h"
#include "client/command/simulation/rig_flags.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"
#include "client/verification.h"

namespace qbound::command {
namespace {

constexpr char kVerifyProtocol[] = R"(
A program answers each line of its input with one line of JSON, and flushes it:
  simulator   {"reset": 1000}                     {"state": [0.5, 0]}
              {"action": [-1]}                    {"state": [0.5, -0.1], "reward": -0.5, "terminated": false}
  controller  {"state": [0.5, 0], "first": true}  {"action": [-1]})";

struct VerifyFlags {
  std::string plant;
  RigFlags rig;
  std::vector<std::string> limits;
  std::optional<double> max_chance;
};

std::string JsonNumbers(std::span<const double> numbers) {
  const auto exact = [](std::string* text, double x) { absl::StrAppendFormat(text, "%.17g", x); };
  return "[" + absl::StrJoin(numbers, ", ", exact) + "]";
}

client::Simulator ChildSimulator(const std::string& program, Session& session) {
  const auto ask = [child = std::make_shared<Child>("--simulator", program, session.timeout())](
                       const std::string& line) {
    v1::Observation observation;
    child->Ask(line, observation);
    return observation;
  };
  return {[ask](uint32_t seed) { return ask(absl::StrCat(R"({"reset": )", seed, "}")); },
          [ask](std::span<const double> action) {
            return ask(R"({"action": )" + JsonNumbers(action) + "}");
          }};
}

client::OwnController ChildController(const std::string& program, Session& session) {
  if (program.empty()) return nullptr;
  return [child = std::make_shared<Child>("--controller", program, session.timeout())](
             std::span<const double> state, bool first) {
    v1::VerifyResponse::Step step;
    child->Ask(absl::StrFormat(R"({"state": %s, "first": %s})", JsonNumbers(state),
                               first ? "true" : "false"),
               step);
    return std::vector(step.action().begin(), step.action().end());
  };
}

v1::Observation ObservationOf(const plants::Step& step) {
  v1::Observation observation;
  observation.mutable_state()->Add(step.next_state.begin(), step.next_state.end());
  observation.set_reward(step.reward);
  observation.set_terminated(step.terminated);
  return observation;
}

client::Simulator BuiltInSimulator(const plants::Plant& plant, const RigFlags& flags) {
  const auto rig = std::make_shared<plants::Rig>(plant, flags.flaws());
  return {[rig](uint32_t seed) { return ObservationOf({rig->Reset(seed)}); },
          [rig, actions = plant.spec.action_size()](std::span<const double> action) {
            if (std::ssize(action) == actions) return ObservationOf(rig->Apply(action));
            throw std::runtime_error("--controller: give one number for each action axis");
          }};
}

std::string BuiltInName(const plants::Plant& plant, const RigFlags& flags) {
  std::string name = "built-in " + plant.name;
  if (plant.spec.has_period()) absl::StrAppend(&name, ", period ", plant.spec.period(), " s");
  if (flags.gain != 1) absl::StrAppend(&name, ", gain ", flags.gain);
  if (flags.delay > 0) absl::StrAppend(&name, ", delay ", flags.delay);
  if (!flags.noise.empty()) absl::StrAppend(&name, ", noise ", NumberList(flags.noise));
  return name;
}

v1::Limit ParseLimit(const std::string& text) {
  const size_t sign = text.rfind('=');
  if (sign == std::string::npos) throw CLI::ValidationError("--limit", "write it as NAME=MIN:MAX");
  v1::Limit limit;
  limit.set_axis(text.substr(0, sign));
  *limit.mutable_range() = ParseRange("--limit", text.substr(sign + 1));
  return limit;
}

void RunVerify(Session& session, v1::Trial trial, const VerifyFlags& flags) {
  if (flags.plant.empty() && trial.simulator().empty())
    throw CLI::RequiredError("--simulator or --plant");
  if (flags.plant.empty() && flags.rig.any()) {
    throw CLI::ValidationError("--rate, --delay, --noise and --gain go with --plant");
  }
  for (const std::string& limit : flags.limits) *trial.add_limits() = ParseLimit(limit);
  plants::Plant plant;
  if (!flags.plant.empty()) {
    plant = AsStored(AsFlagged(NamedPlant(flags.plant), flags.rig), flags.rig, trial.store(),
                     session.GetStore(trial.store()).spec());
    trial.set_simulator(BuiltInName(plant, flags.rig));
    if (trial.steps() == 0) trial.set_steps(plant.episode_steps);
  }
  const v1::Evidence evidence =
      Must(client::Verify(session.client(), trial,
                          flags.plant.empty() ? ChildSimulator(trial.simulator(), session)
                                              : BuiltInSimulator(plant, flags.rig),
                          ChildController(trial.controller(), session)));
  std::vector<std::string> lines = absl::StrSplit(evidence.text(), '\n');
  for (std::string& line : lines) line = Printable(line);
  session.Print(evidence, absl::StrJoin(lines, "\n"));
  if (flags.max_chance && evidence.violated().chance_at_most() > *flags.max_chance) {
    throw std::runtime_error("the bound on the chance of breaking a limit is above --max-chance");
  }
}

void AddTrialFlags(CLI::App& app, v1::Trial& trial, VerifyFlags& flags) {
  app.add_option_function<uint32_t>(
         "--episodes", [&trial](uint32_t n) { trial.set_episodes(n); }, "Default 100")
      ->type_name("N")
      ->check(FromTo(1, 1e4));
  app.add_option_function<uint32_t>(
         "--steps", [&trial](uint32_t n) { trial.set_steps(n); },
         "Cut an episode off after so many. Default 1000, or the plant's own")
      ->type_name("N")
      ->check(FromTo(1, 1e6));
  app.add_option_function<uint32_t>(
         "--seed", [&trial](uint32_t n) { trial.set_seed(n); }, "Of the first episode. Default 0")
      ->type_name("N")
      ->check(FromTo(0, 4e9));
  AddNumbers(app, "--parameters", *trial.mutable_parameters(), "Of the reward");
  app.add_option("--limit", flags.limits,
                 "In place of an axis's envelope or range; may be repeated")
      ->type_name("NAME=MIN:MAX")
      ->allow_extra_args(false);
  AddNumber(
      app, "--confidence", [&trial](double x) { trial.set_confidence(x); },
      "Of the bounds on chances. Default 0.95");
  app.add_option("--max-chance", flags.max_chance,
                 "Fail unless the chance of breaking a limit is shown to be at most this")
      ->type_name("X")
      ->check(FromTo(0, 1));
}

}  // namespace

void AddVerifyCommand(CLI::App& app, Session& session) {
  app.group("Versions");
  StoreCommand<v1::Trial> command(
      app, "verify",
      "Run a version, or your own controller, on a simulator, and report the evidence",
      {"qbound verify slider --plant slider --limit v=-0.4:0.4",
       "qbound verify rig --version monday --simulator 'python3 rig.py' --episodes 300",
       "qbound verify rig --simulator ./rig --controller ./pid --json"});
  CLI::App& options = command.flags;
  options.footer(options.get_footer() + "\n" + kVerifyProtocol);
  v1::Trial& trial = *command.request;
  const auto flags = std::make_shared<VerifyFlags>();
  CLI::Option* simulator =
      options
          .add_option("--simulator", *trial.mutable_simulator(), "A shell command that runs yours")
          ->type_name("PROGRAM");
  options.add_option("--plant", flags->plant, "A built-in simulator instead")
      ->type_name("NAME")
      ->excludes(simulator);
  options
      .add_option("--version", *trial.mutable_version(), "A pin, or latest. Default: the live one")
      ->type_name("NAME");
  AddPolicy(options, [&trial](v1::Policy policy) { trial.set_policy(policy); });
  options
      .add_option("--controller", *trial.mutable_controller(),
                  "A shell command that runs your controller, in place of the version")
      ->type_name("PROGRAM");
  AddTrialFlags(options, trial, *flags);
  AddRigFlags(options, flags->rig);
  command.OnRun(
      [&session, flags](const v1::Trial& request) { RunVerify(session, request, *flags); });
}

}  // namespace qbound::command
