#include <gtest/gtest.h>

#include <random>

#include "server/bounds/value_slopes/action_cover.h"

namespace qbound {
namespace {

// Random pyramids over a periodic and a discrete state axis, and the given action axes.
class Pyramids : public ::testing::TestWithParam<std::vector<Axis::Kind>> {
 protected:
  Pyramids() : premises_(Declare()), envelope_(premises_), samples_(premises_.space()) {
    for (int k = 0; k < 600; ++k) {
      const Point apex = Draw();
      const double middle = std::sin(3 * apex[0] + apex[2]) + Share() / 5;
      samples_.Append({.from = apex});
      EXPECT_TRUE(envelope_.tree.Insert(apex, [](int) { return true; }));
      envelope_.heights.Append({middle - 0.3, middle + 0.3});
      envelope_.tree.Tighten(k, envelope_.heights[k]);
      if (k % 250 == 0) envelope_.tree.FitFloors();
    }
  }

  static Declaration Declare() {
    Declaration declaration{.discount = 0.5, .value = {-9, 9}, .slopes = ValueSlopes{{3, 0, 2, 1}}};
    std::vector kinds{Axis::Kind::kPeriodic, Axis::Kind::kDiscrete};
    kinds.insert(kinds.end(), GetParam().begin(), GetParam().end());
    for (const Axis::Kind kind : kinds)
      declaration.space.axes.push_back({.kind = kind, .range = {0, 2}});
    declaration.space.states = 2;
    return declaration;
  }

  double Share() { return std::uniform_real_distribution()(random_); }
  Point Draw() {
    return PointAt(premises_.space(), premises_.box(), {Share(), Share(), Share(), Share()});
  }

  // The thesis's algorithm 2.
  double BruteForce(const Point& point, Side side) const {
    double lowest = 9;
    for (int k = 0; k < samples_.size(); ++k) {
      double value = Height(envelope_.heights[k], side);
      for (int i = 0; i < premises_.space().size(); ++i) {
        const Axis& axis = premises_.space().axes[i];
        const double gap = std::abs(axis.Difference(point[i], samples_.from(k)[i]));
        value +=
            gap *
            (axis.discrete() ? 99 : std::get<ValueSlopes>(premises_.declared().slopes).slopes[i]);
      }
      lowest = std::min(lowest, value);
    }
    return lowest;
  }

  std::mt19937 random_{1};
  Premises premises_;
  Envelope envelope_;
  Samples samples_;
};

TEST_P(Pyramids, TheTreeFindsTheLowest) {
  for (int probe = 0; probe < 500; ++probe) {
    const Point point = Draw();
    for (const Side side : {kUpper, kLower}) {
      ASSERT_NEAR(envelope_.tree.Lowest(point, {.side = side, .ceiling = 9}).value,
                  BruteForce(point, side), 1e-12);
    }
  }
}

TEST_P(Pyramids, TheCoverIsAboveEveryActionAndNearlyTouchesOne) {
  ActionCover cover(envelope_, samples_, 9);
  for (int probe = 0; probe < 15; ++probe) {
    Point point = Draw();
    cover.Start(point, premises_.box(), {});
    cover.Refine(1e-9);
    double reached = BruteForce(cover.peak(), kUpper);
    std::vector<Link> links;
    ASSERT_TRUE(cover.Links(links));
    double linked = -kInfinity;
    for (const Link& link : links)
      linked = std::max(linked, envelope_.heights[link.sample].hi + envelope_.Length(link));
    EXPECT_GE(linked, cover.highest() - 1e-12);
    EXPECT_LE(linked, cover.highest() + 1e-6);
    for (int trial = 0; trial < 600; ++trial) {
      const Point other = Draw();
      std::copy(other.begin() + 2, other.end(), point.begin() + 2);
      reached = std::max(reached, BruteForce(point, kUpper));
    }
    EXPECT_LE(reached, cover.highest() + 1e-12);
    EXPECT_GE(reached, cover.highest() - (GetParam().size() == 1 ? 1e-5 : 0.3));
  }
}

using enum Axis::Kind;
INSTANTIATE_TEST_SUITE_P(Actions, Pyramids,
                         ::testing::Values(std::vector{kContinuous}, std::vector{kPeriodic},
                                           std::vector{kDiscrete, kContinuous},
                                           std::vector{kContinuous, kPeriodic}),
                         [](const auto& test) { return std::to_string(test.index); });

}  // namespace
}  // namespace qbound
