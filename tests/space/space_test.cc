#include <gtest/gtest.h>

#include "server/space/box.h"

namespace qbound {
namespace {

TEST(Axis, APeriodicOneWrapsAndMeasuresTheShortWayRound) {
  const Axis angle{.kind = Axis::Kind::kPeriodic, .range = {0, 360}};
  EXPECT_EQ(angle.Encode(-1070), 10);
  EXPECT_EQ(angle.Encode(360), 360);
  EXPECT_EQ(angle.Difference(10, 350), 20);
  EXPECT_EQ(angle.Difference(350, 10), -20);
}

TEST(Axis, ADiscreteOneTakesItsValuesAlsoAsFloatsAndNoOthers) {
  const Axis gear{.kind = Axis::Kind::kDiscrete, .range = {0, 2}, .values = {-1, 0.1, 0.7}};
  EXPECT_EQ(gear.Encode(0.1), 1);
  EXPECT_EQ(gear.Encode(0.1F), 1);  // above 0.1
  EXPECT_EQ(gear.Encode(0.7F), 2);  // below 0.7
  EXPECT_TRUE(std::isnan(gear.Encode(0.1001)));
  EXPECT_TRUE(std::isnan(gear.Encode(5)));
}

TEST(Box, EvenSharesGiveEachCellItsShare) {
  const Space space{.axes = {{.kind = Axis::Kind::kDiscrete, .range = {0, 4}}, {.range = {0, 4}}}};
  std::array<std::array<int, 4>, 5> counts{};
  for (int index = 0; index < 20'000; ++index) {
    const Point point = PointAt(space, space.box(), EvenShares(index));
    ++counts.at(static_cast<size_t>(point[0])).at(static_cast<size_t>(point[1]));
  }
  for (const auto& row : counts) {
    for (const int count : row) EXPECT_NEAR(count, 1000, 15);
  }
}

TEST(Interval, AProductTakesInEveryCorner) {
  EXPECT_EQ((Interval{-2, 3} * Interval{-5, 1}), (Interval{-15, 10}));
  EXPECT_EQ((Interval{-2, -1} * Interval{-5, -4}), (Interval{4, 10}));
}

}  // namespace
}  // namespace qbound
