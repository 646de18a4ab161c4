#include "client/export/comparison.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace qbound::exported {
namespace {

constexpr int kMostDraws = 1'000'000;
constexpr int kSimulatedSteps = 200;  // after these the full policy's value stands for the rest

double ActionDifference(const QbPolicy& full, const QbPolicy& small, const Start& start) {
  const QbModel& model = full.model;
  Start ours = start;
  Start theirs = start;
  QbAct(&full, nullptr, ours.data());
  QbAct(&small, nullptr, theirs.data());
  double largest = 0;
  for (int i = model.states; i < model.states + model.actions; ++i) {
    const QbAxis& axis = model.axes[i];
    const double apart = QbToUnit(&axis, ours[i]) - QbToUnit(&axis, theirs[i]);
    largest = std::max(largest, std::abs(axis.periodic != 0 ? QbWrap(apart) : apart) / 2);
  }
  return largest;
}

double SimulatedReturn(const QbPolicy& judge, const QbPolicy& actor, const Start& start) {
  const QbModel& model = judge.model;
  QbPath path{.weight = 1};
  for (int i = 0; i < model.states; ++i) path.at[i] = QbToUnit(&model.axes[i], start[i]);
  for (int step = 0; step < kSimulatedSteps && path.weight > 1e-3; ++step) {
    QbActInUnits(&actor, path.at);
    QbStep(&model, judge.settings->discount, &path);
  }
  return QbPathValue(&judge, &path) * judge.settings->reward_scale;
}

}  // namespace

std::vector<Start> CoveredStates(const QbPolicy& policy, int count) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> share;
  std::vector<Start> starts;
  for (int draw = 0; draw < kMostDraws && std::ssize(starts) < count; ++draw) {
    Start start{};
    for (int i = 0; i < policy.model.states; ++i) {
      start[i] = QbFromUnit(&policy.model.axes[i], 2 * share(random) - 1);
    }
    if (share(random) < QbCoverage(&policy, start.data())) starts.push_back(start);
  }
  return starts;
}

Comparison Compare(const QbPolicy& full, const QbPolicy& small, const std::vector<Start>& starts) {
  Comparison result;
  for (const Start& start : starts) {
    const double difference = ActionDifference(full, small, start);
    result.mean_difference += difference / starts.size();
    result.largest_difference = std::max(result.largest_difference, difference);
    result.full_return += SimulatedReturn(full, full, start) / starts.size();
    result.small_return += SimulatedReturn(full, small, start) / starts.size();
  }
  return result;
}

}  // namespace qbound::exported
