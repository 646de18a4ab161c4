#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "server/estimate/mesh.h"
#include "server/frozen/image.h"
#include "tests/estimate/plants.h"

namespace qbound::testing {
namespace {

TEST(Frozen, WavesAreSines) {
  const QbFactor wave{.kind = kQbWave, .rate = 1};
  for (int k = -500; k <= 500; ++k) {
    EXPECT_NEAR(QbFactorAt(&wave, 0.013 * k), std::sin(std::numbers::pi * 0.013 * k), 1e-7);
  }
}

TEST(Frozen, APointIsAConvexCombinationOfItsSimplex) {
  const std::array knots{-1.0, -0.2, 0.1, 1.0};
  const std::array<QbRuler, 3> rulers{{{0, 3, 4, 16, 0}, {0, 3, 4, 4, 1}, {0, 3, 4, 1, 0}}};
  const QbMesh mesh{3, rulers.data(), knots.data()};
  SplitMix random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const std::array point{random.Signed(), random.Signed(), trial % 2 == 0 ? 0.1 : 1.0};
    QbSimplex simplex;
    QbLocate(&mesh, point.data(), &simplex);
    for (int i = 0; i < 3; ++i) {
      double sum = 0;
      for (int k = 0; k <= 3; ++k) {
        ASSERT_GE(simplex.weights[k], 0);
        sum += simplex.weights[k] * *KnotOf(mesh, simplex.vertices[k], i);
      }
      ASSERT_NEAR(sum, point[i], 1e-12);
    }
  }
}

TEST(Frozen, ACopyOfTheImageActsAsTheEstimateDoes) {
  const TestPlant plant = Pendulum();
  Trainer trainer(plant, 1);
  trainer.TrainTo(100);
  const auto estimate = trainer.estimator().Publish();
  const std::vector<uint8_t> image(estimate->image().begin(), estimate->image().end());
  QbPolicy policy;
  EXPECT_FALSE(QbOpen(image.data(), image.size() - 8, &policy));
  ASSERT_TRUE(QbOpen(image.data(), image.size(), &policy));
  SplitMix random(1);
  for (int trial = 0; trial < 100; ++trial) {
    Point point = plant.Start(random);
    const Point expected = estimate->Best(point, {plant.space.box()});
    QbAct(&policy, nullptr, point.data());
    EXPECT_EQ(point, expected);
  }
}

}  // namespace
}  // namespace qbound::testing
