// Logs of real rigs, which are not part of the repository.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numbers>
#include <sstream>

#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

// Steps of about `period` seconds, with the action averaged. The columns are time, then the states.
std::vector<Transition> ReadLog(const std::string& name, int states, int action, double period) {
  std::ifstream file(QBOUND_RIG_LOGS "/" + name + ".csv");
  std::vector<std::vector<double>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    rows.emplace_back(std::istream_iterator<double>(cells), std::istream_iterator<double>());
  }
  std::vector<Transition> log;
  for (size_t first = 0, last = 0; last < rows.size(); ++last) {
    const double periods = (rows[last][0] - rows[first][0]) / period;
    if (periods < 0.95) continue;
    Transition& t = log.emplace_back(Transition{.periods = periods});
    std::copy_n(&rows[first][1], states, t.from.begin());
    std::copy_n(&rows[last][1], states, t.to.begin());
    for (size_t n = first; n < last; ++n) t.from[states] += rows[n][action] / (last - first);
    first = last;
  }
  return log;
}

class Rig : public ::testing::Test {
  void SetUp() override {
    if (!std::filesystem::exists(QBOUND_RIG_LOGS)) GTEST_SKIP() << "no " QBOUND_RIG_LOGS;
  }
};

TEST_F(Rig, TheHeatersLogsGiveAControllerForItsModel) {
  const Space space{{Continuous(), Continuous(0, 100)}, 1};
  Estimator estimator(space, 0.95, kAmpleBudget);
  for (const char* name : {"tclab/sine_50", "tclab/sine_5min", "tclab/step"}) {
    std::vector<Transition> log = ReadLog(name, 1, 3, 20);
    for (Transition& t : log) t.reward = -std::abs(t.from[0] - 40) * t.periods;
    estimator.Add(log);
  }
  Settle(estimator);
  double heater = 22;
  double sensor = 22;
  double power = 0;
  for (int second = 0; second < 1800; ++second) {
    const double reading = 0.32 * std::round(sensor / 0.32);
    if (second % 20 == 0) power = estimator.Publish()->Best({reading}, {space.box()})[1];
    heater += (22 + 0.72 * power - heater) / 150;
    sensor += (heater - sensor) / 15;
    if (second > 600) ASSERT_NEAR(sensor, 40, 1.5) << second;
  }
}

TEST_F(Rig, ThePendulumsModelBeatsNoChangeOnEachFileHeldOut) {
  const std::array names{"pendulum/ddp", "pendulum/ilqr", "pendulum/sac"};
  for (const char* held_out : names) {
    Estimator estimator({{Angle(), Continuous(), Continuous(-10, 10)}, 2}, 0.9, kAmpleBudget);
    for (const char* name : names) {
      std::vector<Transition> log = ReadLog(name, 2, 3, 0.05);
      for (Transition& t : log) {
        for (Point* p : {&t.from, &t.to}) (*p)[0] = std::remainder((*p)[0], 2 * std::numbers::pi);
      }
      if (name != held_out) estimator.Add(log);
    }
    Settle(estimator);
    const QbModel& model = estimator.Publish()->frozen().model;
    double error = 0;
    double change = 0;
    for (const Transition& t : ReadLog(held_out, 2, 3, 0.05)) {
      QbPath path{.weight = 1};
      for (int i = 0; i < 3; ++i) path.at[i] = QbToUnit(&model.axes[i], t.from[i]);
      QbStep(&model, 1, &path);
      const double predicted = (QbFromUnit(&model.axes[1], path.at[1]) - t.from[1]) * t.periods;
      error += std::pow(t.to[1] - t.from[1] - predicted, 2);
      change += std::pow(t.to[1] - t.from[1], 2);
    }
    EXPECT_LT(error, change) << held_out;
  }
}

}  // namespace
}  // namespace qbound::testing
