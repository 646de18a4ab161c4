#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/e2e/branching_plant.h"
#include "tests/e2e/designed_plant.h"

namespace qbound::testing {
namespace {

using ValueSlopes = Session;

TEST_F(ValueSlopes, LineStaysInsideItsBoundsAtAHundredThousandPoints) {
  const v1::Spec& spec = Builtin("line").spec;
  Create("line", spec);
  const Points points = RandomPoints(spec, 100'000, random_);
  for (const int more : {0, 10, 1000, 10'000}) {
    Feed(RandomPoints(spec, more, random_), SimulatorOf("line"));
    EXPECT_EQ(Misses(points, LineTruth), 0);
  }
  Train(3000, 500, SimulatorOf("line"));
  EXPECT_EQ(Misses(points, LineTruth), 0);
  EXPECT_EQ(Misses(WithoutActions(RandomPoints(spec, 5000, random_)), LineTruth), 0);
  EXPECT_NEAR(Get().average_width() / MeanWidth(points), 1, 0.01);
}

TEST_F(ValueSlopes, ATenthOfTheThesissTransitionsGiveItsWidth) {
  struct Case {
    const char* plant;
    int transitions;
    double random, suggested;
  };
  for (const Case& c : {Case{"line", 1000, 0.77, 0.42}, Case{"slider", 1000, 1.16, 0.80},
                        Case{"cart", 1200, 3.41, 2.53}}) {
    const v1::Spec& spec = Builtin(c.plant).spec;
    Create(absl::StrCat(c.plant, "-random"), spec);
    EXPECT_LE(
        Feed(RandomPoints(spec, c.transitions, random_), SimulatorOf(c.plant)).average_width(),
        c.random);
    Create(absl::StrCat(c.plant, "-suggested"), spec);
    EXPECT_LE(Train(c.transitions, 100, SimulatorOf(c.plant)).average_width(), c.suggested);
  }
}

TEST_F(ValueSlopes, RandomPlantsStayInsideTheirBoundsByBruteForce) {
  for (int seed = 0; seed < 9; ++seed) {
    SCOPED_TRACE(seed);
    const BranchingPlant plant(seed, {.noise = seed >= 3});
    const v1::Spec spec = plant.WithValueSlopes();
    const Simulator simulate = [&](const auto& point) { return plant.Simulate(point, random_); };
    Create(absl::StrCat("plant", seed), spec);
    Feed(RandomPoints(spec, 1500, random_), simulate);
    EXPECT_LT(Train(1500, 750, simulate).average_width(), 1.2);
    Points points = RandomPoints(spec, 4000, random_);
    for (int k = 0; k < 500; ++k) points[k].clear_action();
    Points seen;
    for (const v1::Point& point : points) seen.push_back(plant.Sense(point, random_));
    EXPECT_EQ(Misses(points, [&](const auto& point) { return plant.Truth(point); }, seen), 0);
  }
}

TEST_F(ValueSlopes, PlantsOfEveryMixOfAxesStayInsideTheirBoundsWhereSlopesAreTight) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    const DesignedPlant plant(seed, seed == 0 ? 8 : 1 + seed % 3, seed < 2 ? 3 : 1 + seed % 2);
    const Simulator simulate = [&](const auto& point) { return plant.Simulate(point); };
    const double before = Create(absl::StrCat("plant", seed), plant.spec()).average_width();
    Feed(RandomPoints(plant.spec(), 400, random_), simulate);
    EXPECT_LT(Train(400, 200, simulate).average_width(), before);
    Points points = RandomPoints(plant.spec(), 3000, random_);
    for (int k = 0; k < 200; ++k) points[k].clear_action();
    // Successors, of which some lie beyond the box.
    for (int k = 200; k < 700; ++k) *points[k].mutable_state() = simulate(points[k]).next_state();
    EXPECT_EQ(Misses(points, [&](const auto& point) { return plant.Truth(point); }), 0);
  }
}

TEST_F(ValueSlopes, DiscreteIntervalsCloseOnTheValuesOfValueIteration) {
  constexpr int kStates = 40;
  v1::Spec spec = Text{R"(state {} action { values: [0, 1, 2] } discount: 0.95
                          value_slopes { slopes: [0, 0] value { min: -20 max: 20 } })"};
  std::vector<std::array<std::pair<int, double>, 3>> table(kStates);
  for (int s = 0; s < kStates; ++s) {
    spec.mutable_state(0)->add_values(s);
    for (auto& entry : table[s]) entry = {random_() % kStates, Uniform(random_, -1, 1)};
  }
  Vector v(kStates);
  const auto q = [&](int s, int a) { return table[s][a].second + 0.95 * v[table[s][a].first]; };
  for (int sweep = 0; sweep < 2000; ++sweep) {
    for (int s = 0; s < kStates; ++s) v[s] = std::max({q(s, 0), q(s, 1), q(s, 2)});
  }
  Create("table", spec);
  // Exactly one suggestion a pair: none may be wasted.
  const v1::Store store = Train(3 * kStates, 12, [&](const v1::Point& point) {
    const auto [next, reward] = table[point.state(0)][point.action(0)];
    return Text{absl::StrFormat("state: %g action: %g reward: %.17g next_state: %d", point.state(0),
                                point.action(0), reward, next)};
  });
  EXPECT_LT(store.average_width(), 1e-8);
  const Truth truth = [&](const v1::Point& point) {
    const double value = q(static_cast<int>(point.state(0)), static_cast<int>(point.action(0)));
    return Interval{value, value}.Widened(1e-13);
  };
  EXPECT_EQ(Misses(RandomPoints(spec, 2000, random_), truth), 0);
}

TEST_F(ValueSlopes, BeyondTheBoxOnlyTheDeclaredRangeHolds) {
  Create("line", Builtin("line").spec);
  Must(Submit({Text{"state: 1.5 action: 0 reward: -1 next_state: 0 terminated: true"},
               Text{"state: 0.5 action: 0 reward: -1 next_state: 7"}}));
  Settle();
  const auto values =
      Evaluate({PointOf({1.5}, {0}), PointOf({1}, {0}), PointOf({0.5}, {0})}).values();
  EXPECT_EQ(values[0].lower(), -5);
  EXPECT_EQ(values[0].upper(), 2);
  EXPECT_EQ(values[1].upper(), 2);
  EXPECT_NEAR(values[2].lower(), -5, 1e-4);
  EXPECT_NEAR(values[2].upper(), -1 + 0.8 * 2, 1e-4);
}

TEST_F(ValueSlopes, AStepOfAnotherDurationProvesNothing) {
  v1::Spec spec = Builtin("line").spec;
  spec.set_period(0.1);
  Create("line", spec);
  Must(Submit({Text{"state: 0 action: 0 reward: -1 next_state: 0 duration: 0.2"}}));
  EXPECT_EQ(Settle().average_width(), 7);
  Must(Submit({Text{"state: 0 action: 0 reward: 0 next_state: 0 duration: 0.1"}}));
  EXPECT_LT(Settle().average_width(), 7);
}

TEST_F(ValueSlopes, SuggestionsAreWideApartAndNotHandedOutTwice) {
  const v1::Spec& spec = Builtin("line").spec;
  Create("line", spec);
  Points known = RandomPoints(spec, 600, random_);
  for (v1::Point& point : known) point.set_state(0, std::abs(point.state(0)));
  const double average = Feed(known, SimulatorOf("line")).average_width();
  Points points = Suggest(20);
  EXPECT_GT(MeanWidth(points), 1.5 * average);
  std::ranges::copy(Suggest(20), std::back_inserter(points));
  for (int i = 0; i < 40; ++i) {
    for (int j = 0; j < i; ++j) {
      EXPECT_GT(5 * std::abs(points[i].state(0) - points[j].state(0)) +
                    0.5 * std::abs(points[i].action(0) - points[j].action(0)),
                0.15);
    }
  }
}

TEST_F(ValueSlopes, StartsNarrowTheirOwnValuesSooner) {
  const v1::Spec& spec = Builtin("slider").spec;
  const std::vector<v1::Range> starts{Text{"min: 0.7 max: 0.9"}, Text{"min: -0.05 max: 0.05"}};
  const Points probes{PointOf({0.72, 0}, {}), PointOf({0.8, 0.03}, {}), PointOf({0.88, -0.04}, {})};
  Create("everywhere", spec);
  Train(600, 100, SimulatorOf("slider"));
  const double everywhere = MeanWidth(probes);
  Create("focused", spec);
  Train(600, 100, SimulatorOf("slider"), starts);
  EXPECT_LT(MeanWidth(probes), 0.6 * everywhere);
}

TEST_F(ValueSlopes, TheForecastComesNearTheTransitionsThatAWidthTakes) {
  Create("slider", Builtin("slider").spec);
  const double now = Train(1000, 100, SimulatorOf("slider")).average_width();
  const v1::ForecastResponse forecast = Must(client_.Forecast(Request("width: 0.5")));
  EXPECT_NEAR(forecast.width(), now, 1e-9);
  // (11-2-20): w_r³ = 2 × 4⁴ × 25.6; the two totals are 8 and 1/8 times w_r³ (0.5⁻³ - 5⁻³) / 3.
  EXPECT_NEAR(forecast.thesis_bound(), 8 * 13107.2 * 7.992 / 3, 1);
  EXPECT_NEAR(forecast.thesis_estimate(), 13107.2 * 7.992 / 24, 1);
  EXPECT_NEAR(Train(static_cast<int>(forecast.more_transitions()), 300, SimulatorOf("slider"))
                  .average_width(),
              0.5, 0.05);
}

}  // namespace
}  // namespace qbound::testing
