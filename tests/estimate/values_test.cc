// Values and actions against closed forms and brute force.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

std::shared_ptr<const Estimate> LearnScattered(const Space& space, double discount, int count,
                                               const std::function<void(Transition&)>& step) {
  SplitMix random(1);
  Estimator estimator(space, discount, kAmpleBudget);
  for (int n = 0; n < count; ++n) {
    Transition t;
    for (int i = 0; i < space.size(); ++i) {
      const Interval range = space.axes[i].range;
      const double share = random.Uniform();
      t.from[i] = space.axes[i].discrete() ? std::floor(share * (range.hi + 1))
                                           : std::lerp(range.lo, range.hi, share);
    }
    step(t);
    estimator.Add({&t, 1});
  }
  Settle(estimator);
  return estimator.Publish();
}

const Space kLine{{Continuous(-1, 1), Continuous(-1, 1)}, 1};

TEST(Values, MatchTheClosedFormOfTheLine) {
  const auto estimate = LearnScattered(kLine, 0.8, 500, [](Transition& t) {
    t.to[0] = std::clamp(t.from[0] + 0.1 * t.from[1], -1.0, 1.0);
    t.reward = -std::abs(t.to[0]);
  });
  for (const Point& point : {Point{0.9, 1}, Point{-0.5, 0.3}, Point{0.05, -1}, Point{0.3, 0}}) {
    double truth = 0;
    for (int k = 0; k < 10; ++k) {
      truth -= std::pow(0.8, k) * std::max(std::abs(point[0] + 0.1 * point[1]) - 0.1 * k, 0.0);
    }
    EXPECT_NEAR(estimate->Q(point), truth, 0.03);
  }
}

TEST(Values, MatchRiccatisEquation) {
  const auto estimate = LearnScattered(kLine, 0.9, 2000, [](Transition& t) {
    t.to[0] = 0.9 * t.from[0] + 0.3 * t.from[1];
    t.reward = -t.from[0] * t.from[0] - 2 * t.from[1] * t.from[1];
  });
  double p = 0;
  double gain = 0;
  for (int k = 0; k < 500; ++k) {
    gain = -0.9 * p * 0.9 * 0.3 / (2 + 0.9 * p * 0.3 * 0.3);
    p = 1 + 2 * gain * gain + 0.9 * p * std::pow(0.9 + 0.3 * gain, 2);
  }
  for (const double x : {-0.8, -0.1, 0.02, 0.5}) {
    EXPECT_NEAR(estimate->V({x}), -p * x * x, 0.02);
    EXPECT_NEAR(estimate->Best({x}, {kLine.box()})[1], gain * x, 0.03);
  }
}

TEST(Values, CarryOverFromOtherDurations) {
  for (const double periods : {0.2, 4.0}) {
    // dx/dt = -0.1 x and a reward of x a period, so V = x (1 - q) / 0.1 / (1 - 0.9 q), q = e^-0.1.
    const auto estimate = LearnScattered(kLine, 0.9, 500, [&](Transition& t) {
      t.periods = periods;
      t.to[0] = t.from[0] * std::exp(-0.1 * periods);
      t.reward = (t.from[0] - t.to[0]) / 0.1;
    });
    const double q = std::exp(-0.1);
    const double truth = 0.6 * (1 - q) / 0.1 / (1 - 0.9 * q);
    EXPECT_NEAR(estimate->V({0.6}), truth, 0.04 * truth) << periods;
  }
}

TEST(Values, OfADiscreteProcessAreExact) {
  const auto next = [](int s, int a) { return (s * s + 3 * a + 1) % 7; };
  const auto reward = [](int s, int a) { return std::sin(s + 5.0 * a); };
  Estimator estimator({{Discrete(7), Discrete(3)}, 1}, 0.9, kAmpleBudget);
  for (int k = 0; k < 7 * 3 * 4; ++k) {  // one try in four ends the episode
    const int s = k % 7;
    const int a = k / 7 % 3;
    const Transition t{{1.0 * s, 1.0 * a}, {1.0 * next(s, a)}, reward(s, a), 1, k >= 63};
    estimator.Add({&t, 1});
    Settle(estimator);
  }
  std::array<double, 7> values{};
  const auto q = [&](int s, int a) { return reward(s, a) + 0.9 * 0.75 * values[next(s, a)]; };
  for (int k = 0; k < 7000; ++k) values[k % 7] = std::max({q(k % 7, 0), q(k % 7, 1), q(k % 7, 2)});
  for (int s = 0; s < 7; ++s) {
    EXPECT_NEAR(estimator.Publish()->V({1.0 * s}), values[s], 1e-8);
    EXPECT_NEAR(estimator.Publish()->Q({1.0 * s, 1}), q(s, 1), 1e-8);
    EXPECT_EQ(estimator.Publish()->Coverage({1.0 * s}), 1);
  }
}

TEST(Values, ThatDivergeAreReportedAndCured) {
  for (const Space& space : {kLine, Space{{Discrete(3), Discrete(2)}, 1}}) {
    const auto estimate = LearnScattered(space, 1, 200, [](Transition& t) {
      t.to[0] = t.from[0];
      t.reward = -1;
    });
    EXPECT_NE(estimate->problem(), "");
    EXPECT_NEAR(estimate->V({0}), -100, 1);
  }
}

}  // namespace
}  // namespace qbound::testing
