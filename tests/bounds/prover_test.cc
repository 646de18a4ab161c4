#include "server/bounds/prover.h"

#include <gtest/gtest.h>

#include <random>

namespace qbound {
namespace {

// x' = x / 2 + a / 4 and r = x', so Q* = (x / 2 + a / 4) × 4/3 + 1/3 at discount 1/2.
double LagValue(const Point& point) { return (point[0] / 2 + point[1] / 4) * 4 / 3 + 1.0 / 3; }

class Provers : public ::testing::TestWithParam<bool> {
 protected:
  Provers() {
    declaration_.space = {.axes = {{.range = {-1, 1}}, {.range = {-1, 1}}}, .states = 1};
    const Box gradient{{{0.4, 0.6}, {0.2, 0.3}}};
    if (GetParam()) {
      declaration_.slopes =
          PlantSlopes{.next = {gradient}, .reward = gradient, .reward_range = {-1, 1}};
    } else {
      declaration_.slopes = ValueSlopes{{1, 0.5}};
    }
  }

  Point Draw(Interval states) {
    return {std::uniform_real_distribution(states.lo, states.hi)(random_),
            std::uniform_real_distribution(-1.0, 1.0)(random_)};
  }

  void Add(Prover& prover, int count, Interval states = {-1, 1}) {
    std::vector<Transition> steps;
    while (count-- > 0) {
      const Point from = Draw(states);
      const double next = from[0] / 2 + from[1] / 4;
      steps.push_back({.from = from, .to = {next}, .reward = next, .position = position_++});
    }
    prover.Add(steps);
  }

  static void Settle(Prover& prover) {
    while (prover.Work()) continue;
  }

  // The mean width, with a check of every bound.
  double SoundWidth(const Bounds& bounds, Interval states = {-1, 1}) {
    double sum = 0;
    for (int probe = 0; probe < 2000; ++probe) {
      const Point point = Draw(states);
      EXPECT_TRUE(bounds.Q(point).Contains(LagValue(point)));
      sum += bounds.Q(point).width();
    }
    return sum / 2000;
  }

  Declaration declaration_{.discount = 0.5, .value = {-2, 2}};
  std::mt19937 random_{1};
  uint64_t position_ = 0;
};

TEST_P(Provers, SuggestedPointsAreLeftToTheirTakerAndComeBackIfUnsampled) {
  const auto prover = Prover::For(declaration_, 1 << 30);
  Add(*prover, 100);
  Settle(*prover);
  const auto bounds = prover->Publish();
  const auto start = Lending().now;
  const auto suggest_after = [&](auto wait) {
    return bounds->Suggest(40, std::nullopt, {.now = start + wait});
  };
  const std::vector<Point> dead_ones = suggest_after(0 * kSuggestionLease);
  const auto given_again = [&](const std::vector<Point>& points) {
    return std::ranges::count_if(
        points, [&](const Point& point) { return std::ranges::count(dead_ones, point) > 0; });
  };
  EXPECT_EQ(given_again(suggest_after(0 * kSuggestionLease)), 0);
  EXPECT_EQ(given_again(suggest_after(kSuggestionLease - std::chrono::seconds(1))), 0);
  // They compete with all other places, so not each comes first.
  EXPECT_GE(given_again(suggest_after(2 * kSuggestionLease)), 20);
}

TEST_P(Provers, BoundsHoldBetweenAnyTwoSlicesAndNeverChangeOncePublished) {
  const auto prover = Prover::For(declaration_, 1 << 30);
  Add(*prover, 100);
  Settle(*prover);
  const auto early = prover->Publish();
  const Interval then = early->Q({0.3, 0.3});
  for (int round = 0; round < 4; ++round) {
    Add(*prover, 3000);
    prover->Work();
    SoundWidth(*prover->Publish());
  }
  Settle(*prover);
  EXPECT_LT(SoundWidth(*prover->Publish()), 0.08);
  EXPECT_EQ(early->Q({0.3, 0.3}), then);
}

TEST_P(Provers, OneMoreSampleReachesThoseThatLeadToIt) {
  const auto together = Prover::For(declaration_, 1 << 30);
  Add(*together, 300);
  Settle(*together);
  random_.seed(1);
  const auto singly = Prover::For(declaration_, 1 << 30);
  for (int k = 0; k < 300; ++k) {
    Add(*singly, 1);
    Settle(*singly);
  }
  EXPECT_LT(SoundWidth(*singly->Publish()), 1.05 * SoundWidth(*together->Publish()));
}

TEST_P(Provers, ALongLogLearnsANewRegionAStepAtATimeAndIsStillRefuted) {
  const auto together = Prover::For(declaration_, 1 << 30);
  const auto singly = Prover::For(declaration_, 1 << 30);
  for (Prover* each : {together.get(), singly.get()}) {
    random_.seed(1);
    Add(*each, 30'000, {-1, 0});
    if (each == singly.get()) Settle(*each);
    for (int k = 0; k < 1200; ++k) {
      Add(*each, 1, {0, 1});
      if (each == singly.get()) Settle(*each);
    }
    Settle(*each);
  }
  // The best actions lead from the old region into the new one.
  for (const Interval states : {Interval{-1, 0}, Interval{0, 1}}) {
    EXPECT_LT(SoundWidth(*singly->Publish(), states),
              1.1 * SoundWidth(*together->Publish(), states));
  }
  singly->Add(std::vector<Transition>{{.from = {-0.5, 0}, .reward = 0.5, .position = position_}});
  Settle(*singly);
  EXPECT_TRUE(singly->conflict().has_value());
}

TEST_P(Provers, AtTheBudgetANewRegionIsStillLearnedAndAConflictStillFound) {
  constexpr size_t kBudget = 4 << 20;
  const auto prover = Prover::For(declaration_, kBudget);
  for (int round = 0; round < 40; ++round) {
    Add(*prover, 2000, {0, 0.01});
    Settle(*prover);
  }
  EXPECT_TRUE(prover->at_budget());
  Add(*prover, 5000);
  Settle(*prover);
  EXPECT_LE(prover->memory_bytes(), kBudget);
  EXPECT_LT(SoundWidth(*prover->Publish(), {-1, -0.5}), 0.3);
  prover->Add(std::vector<Transition>{{.from = {0.005, 0}, .reward = 0.9, .position = position_}});
  Settle(*prover);
  EXPECT_TRUE(prover->conflict().has_value());
}

TEST_P(Provers, AnArchiveRestoresTheBoundsAndACutOneIsRefused) {
  const auto prover = Prover::For(declaration_, 1 << 30);
  Add(*prover, 3000);
  prover->Work();
  ArchiveWriter writer;
  prover->Save(writer);
  const std::string bytes = std::move(writer).Finish();
  for (size_t size = 0; size < bytes.size(); size += 1 + size / 2) {
    ArchiveReader cut({bytes.data(), size});
    EXPECT_FALSE(Prover::For(declaration_, 1 << 30)->Load(cut));
  }
  const auto restored = Prover::For(declaration_, 1 << 30);
  ArchiveReader reader(bytes);
  ASSERT_TRUE(restored->Load(reader));
  const auto before = prover->Publish();
  const auto after = restored->Publish();
  for (int probe = 0; probe < 500; ++probe) {
    const Point point = Draw({-1, 1});
    ASSERT_EQ(after->Q(point), before->Q(point));
  }
  for (Prover* each : {prover.get(), restored.get()}) {
    random_.seed(2);
    Add(*each, 3000);
    Settle(*each);
  }
  EXPECT_NEAR(SoundWidth(*restored->Publish()) / SoundWidth(*prover->Publish()), 1, 0.05);
}

// Otherwise a store could stay certified with a conflict that its own replies show. Slopes with no
// margin make the best pyramid hardest to find.
TEST(ValueProver, ALateSampleIsBoundedAsTightlyAsQueriesOfItsSuccessorAllow) {
  const Axis unit{.range = {-1, 1}};
  const auto prover = Prover::For({.space = {.axes = {unit, unit, unit}, .states = 2},
                                   .discount = 0.8,
                                   .value = {-3, 1},
                                   .slopes = ValueSlopes{{1, 0.5, 0.5}}},
                                  1 << 30);
  const auto best = [](const Point& s) { return -std::abs(s[0]) - std::abs(s[1]) / 2; };
  std::mt19937 random(1);
  std::uniform_real_distribution any(-1.0, 1.0);
  uint64_t position = 0;
  const auto add = [&](int count) {
    std::vector<Transition> steps(count);
    for (Transition& step : steps) {
      step = {.from = {any(random), any(random), any(random)}, .position = position++};
      step.to = {0.6 * step.from[0] + 0.2 * step.from[2], 0.9 * step.from[1]};
      step.reward = best(step.from) - std::abs(step.from[2]) / 2 - 0.8 * best(step.to);
    }
    prover->Add(steps);
    while (prover->Work()) continue;
    return steps.back();
  };
  add(22'000);
  for (int k = 0; k < 200; ++k) {
    const Transition step = add(1);
    const auto bounds = prover->Publish();
    EXPECT_GE(bounds->Q(step.from).lo, step.reward + 0.8 * bounds->V(step.to).lo - 0.002);
    EXPECT_LE(bounds->Q(step.from).hi, step.reward + 0.8 * bounds->V(step.to).hi + 0.002);
  }
  EXPECT_FALSE(prover->conflict().has_value());
}

INSTANTIATE_TEST_SUITE_P(Slopes, Provers, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Plant" : "Value"; });

}  // namespace
}  // namespace qbound
