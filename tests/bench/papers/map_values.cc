// The experiments of Cho's section 6, on plants with two states and discrete actions.
#include "tests/bench/papers/trial.h"

namespace qbound::papers {
namespace {

constexpr int kTestEpisodes = 50;

// Cho's goal states absorb, at no cost (section 2). The plants only know of arriving there.
Transition StepOrRest(Trial& trial, const Point& from, const std::vector<double>& goal) {
  if (goal.empty() || goal[0] * from[0] + goal[1] * from[1] < goal[2]) return trial.Step(from);
  return {.from = from, .to = from, .terminated = true};
}

void AddMaps(Trial& trial, const Estimate& estimate, int probes, Json& result) {
  const Box box = trial.space().box();
  for (int k = 0; k < probes * probes; ++k) {
    const auto [row, column] = std::div(k, probes);
    Point point{std::lerp(box[0].lo, box[0].hi, column / (probes - 1.0)),
                std::lerp(box[1].lo, box[1].hi, row / (probes - 1.0))};
    result["values"].push_back(estimate.V(point));
    double least = kInfinity;
    for (int action = 0; action <= box[2].hi; ++action) {
      point[2] = action;
      least = std::min(least, trial.Step(point).reward);
    }
    result["least_rewards"].push_back(least);
  }
}

double MeanReturn(Trial& trial, const Estimate& estimate) {
  const ActionLimits limits{.box = trial.space().box()};
  const Controller greedy = [&](const Point& state) { return estimate.Best(state, limits); };
  plants::Random starts(0);
  double sum = 0;
  for (int episode = 0; episode < kTestEpisodes; ++episode) {
    for (const Transition& step : trial.Episode(trial.Start(starts), greedy)) sum += step.reward;
  }
  return sum / kTestEpisodes;
}

}  // namespace

// Takes "transitions", "suggested" or else random ones, and the "probes" an axis to map V at. A
// "goal" of [a, b, c] is the states with a x + b y ≥ c.
Json MapValues(const Json& request) {
  Trial trial(request);
  Estimator estimator = trial.MakeEstimator();
  const bool suggested = request.at("suggested");
  const std::vector<double> goal = request.at("goal");
  const double began = CpuSeconds();
  for (int left = request.at("transitions"); left > 0; --left) {
    const Point from =
        suggested ? trial.syllabus().dealer->Deal(1, *estimator.Publish())[0] : trial.RandomPoint();
    const Transition step = StepOrRest(trial, from, goal);
    estimator.Add({&step, 1});
  }
  Settle(estimator);
  const auto estimate = estimator.Publish();
  Json result{{"seconds", CpuSeconds() - began}, {"problem", estimate->problem()}};
  result["return"] = MeanReturn(trial, *estimate);
  AddMaps(trial, *estimate, request.at("probes"), result);
  return result;
}

}  // namespace qbound::papers
