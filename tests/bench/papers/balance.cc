// The thesis's neural controller and qbound's default, on the cart and pendulum, before one judge.
#include "tests/bench/papers/neural_controller.h"
#include "tests/bench/papers/trial.h"

namespace qbound::papers {
namespace {

constexpr int kJudgedEpisodes = 20;

Json Judge(Trial& trial, const Controller& controller, int transitions, double seconds) {
  plants::Random starts(0);
  int upright = 0;
  double distance = 0;
  for (int episode = 0; episode < kJudgedEpisodes; ++episode) {
    const Transition last = trial.Episode(trial.Start(starts), controller).back();
    upright += last.terminated ? 0 : 1;
    distance += std::abs(last.to[2]);
  }
  return {{"upright", static_cast<double>(upright) / kJudgedEpisodes},
          {"distance", distance / kJudgedEpisodes},
          {"transitions", transitions},
          {"seconds", seconds}};
}

// ε falls from 1, and is 0 for the last tenth of the episodes (9-3-4).
Json BalanceByNetworks(Trial& trial, int episodes, NeuralController::Rates rates) {
  const double began = CpuSeconds();
  NeuralController networks(trial.syllabus().declaration.discount, rates, trial.random());
  double epsilon = 0;
  const Controller controller = [&](const Point& state) { return networks.Act(state, epsilon); };
  int transitions = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    epsilon = std::max(0.0, 1 - episode / (0.9 * episodes));
    const std::vector<Transition> steps = trial.Episode(trial.Start(trial.random()), controller);
    transitions += static_cast<int>(steps.size());
    networks.Learn(steps);
  }
  return Judge(trial, controller, transitions, CpuSeconds() - began);
}

// On-line from resets, settling after every ten steps.
Json BalanceByDefault(Trial& trial, int transitions) {
  const double began = CpuSeconds();
  Estimator estimator = trial.MakeEstimator();
  const ActionLimits limits{.box = trial.space().box()};
  Point state{};
  for (int done = 0, steps_left = 0; done < transitions;) {
    if (steps_left == 0) {
      state = trial.Start(trial.random());
      steps_left = trial.plant().episode_steps;
    }
    const Transition step =
        trial.Step(estimator.Publish()->Explore(state, limits, trial.random()()));
    state = step.to;
    steps_left = step.terminated ? 0 : steps_left - 1;
    estimator.Add({&step, 1});
    if (++done % 10 == 0) Settle(estimator);
  }
  const auto estimate = estimator.Publish();
  const Controller best = [&](const Point& at) { return estimate->Best(at, limits); };
  return Judge(trial, best, transitions, CpuSeconds() - began);
}

}  // namespace

// Takes "transitions" for the default; or else "episodes", a "value_rate" and a "policy_rate".
Json Balance(const Json& request) {
  Trial trial(request);
  if (request.contains("transitions")) return BalanceByDefault(trial, request.at("transitions"));
  return BalanceByNetworks(trial, request.at("episodes"),
                           {request.at("value_rate"), request.at("policy_rate")});
}

}  // namespace qbound::papers
