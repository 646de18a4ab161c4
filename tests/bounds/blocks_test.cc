#include <gtest/gtest.h>

#include <random>
#include <set>

#include "server/bounds/prover.h"
#include "server/bounds/width.h"

namespace qbound {
namespace {

using Kind = Approximator::Kind;

// The thesis's two-dimensional problem (12-1-2), whose Q* has a closed form.
class Blocks : public ::testing::Test {
 protected:
  static std::unique_ptr<Prover> Make(Kind kind, int parts, bool one_pass,
                                      size_t budget = 1 << 30) {
    return Prover::For({.space = {.axes = {{.range = {-1, 1}}, {.range = {-1, 1}}}, .states = 1},
                        .discount = 0.8,
                        .value = {-5, 2},
                        .slopes = ValueSlopes{{5, 0.5}, {kind, {parts, parts}, one_pass}}},
                       budget);
  }

  static double Next(const Point& x) { return std::clamp(x[0] + 0.1 * x[1], -1.0, 1.0); }

  Point Draw() { return {uniform_(random_), uniform_(random_)}; }

  void Add(Prover& prover, const Point& from) {
    const Transition step{
        .from = from, .to = {Next(from)}, .reward = -std::abs(Next(from)), .position = position_++};
    prover.Add({&step, 1});
  }

  void AddRandom(Prover& prover, int count) {
    while (count-- > 0) Add(prover, Draw());
  }

  // The mean width once settled, with a check against Q* = -Σ_k 0.8^k max(|x'| - 0.1 k, 0).
  double SoundWidth(Prover& prover) {
    while (prover.Work()) continue;
    EXPECT_FALSE(prover.conflict());
    const auto bounds = prover.Publish();
    for (int probe = 0; probe < 3000; ++probe) {
      const Point point = Draw();
      double truth = 0;
      for (int k = 0; k < 10; ++k) {
        truth -= std::pow(0.8, k) * std::max(std::abs(Next(point)) - 0.1 * k, 0.0);
      }
      EXPECT_TRUE(bounds->Q(point).Contains(truth));
      EXPECT_LE(bounds->Q(point).hi, bounds->V(point).hi + 1e-12);
      EXPECT_LE(bounds->Q(point).lo, bounds->V(point).lo + 1e-12);
    }
    return MeanWidth(*bounds, std::nullopt);
  }

  std::mt19937 random_{1};
  std::uniform_real_distribution<double> uniform_{-1, 1};
  uint64_t position_ = 0;
};

// An independent program of the thesis's algorithms 1 and 3 to 5 reaches 0.77 and 0.42.
TEST_F(Blocks, SlopedOnesInOnePassGiveTheThesissWidths) {
  const auto random = Make(Kind::kSlopedBlocks, 2, true);
  AddRandom(*random, 10'000);
  EXPECT_NEAR(SoundWidth(*random), 0.77, 0.077);
  const auto widest = Make(Kind::kSlopedBlocks, 2, true);
  for (int k = 0; k < 10'000; ++k) {
    Add(*widest, widest->Publish()->Suggest(1, std::nullopt, {})[0]);
    widest->Work();
  }
  EXPECT_NEAR(SoundWidth(*widest), 0.42, 0.042);
}

TEST_F(Blocks, SlopesAndReplayEachNarrowTheBounds) {
  std::vector<double> widths;
  for (const auto& [kind, one_pass] : {std::pair(Kind::kFlatBlocks, true),
                                       {Kind::kSlopedBlocks, true},
                                       {Kind::kSlopedBlocks, false},
                                       {Kind::kPyramids, false}}) {
    const auto prover = Make(kind, 2, one_pass);
    random_.seed(2);
    AddRandom(*prover, 1000);
    widths.push_back(SoundWidth(*prover));
  }
  EXPECT_TRUE(std::ranges::is_sorted(widths, std::greater()));
}

TEST_F(Blocks, FixedOnesKeepTheirNumberAndAreAllSuggestedThoughNoneCanNarrowFurther) {
  const auto prover = Make(Kind::kFixedBlocks, 7, true);
  std::set<Point> last;
  for (int k = 0; k < 20'000; ++k) {
    const Point point = prover->Publish()->Suggest(1, std::nullopt, {})[0];
    if (k >= 19'000) last.insert(point);
    Add(*prover, point);
    prover->Work();
  }
  EXPECT_EQ(prover->Publish()->blocks(), 49);
  EXPECT_EQ(last.size(), 49);
  EXPECT_LT(SoundWidth(*prover), 7);
}

TEST_F(Blocks, AtTheBudgetTheyStillNarrowAndRefute) {
  constexpr size_t kBudget = 1 << 20;
  const auto prover = Make(Kind::kSlopedBlocks, 3, true, kBudget);
  AddRandom(*prover, 10'000);
  const double before = SoundWidth(*prover);
  AddRandom(*prover, 30'000);
  EXPECT_LT(SoundWidth(*prover), before);
  EXPECT_TRUE(prover->at_budget());
  EXPECT_LE(prover->memory_bytes(), kBudget);
  prover->Add(std::vector<Transition>{{.from = {0.9, 0}, .reward = 1, .position = position_}});
  prover->Work();
  EXPECT_TRUE(prover->conflict());

  const auto too_fine = Make(Kind::kFixedBlocks, 256, true, kBudget);
  AddRandom(*too_fine, 100);
  SoundWidth(*too_fine);
  EXPECT_TRUE(too_fine->at_budget());
  EXPECT_LE(too_fine->memory_bytes(), kBudget);
}

TEST_F(Blocks, AnArchiveRestoresThemWithWhatWaitsAndACutOneIsRefused) {
  const auto prover = Make(Kind::kSlopedBlocks, 3, true);
  AddRandom(*prover, 500);
  SoundWidth(*prover);
  AddRandom(*prover, 500);
  ArchiveWriter writer;
  prover->Save(writer);
  const std::string bytes = std::move(writer).Finish();
  for (size_t size = 0; size < bytes.size(); size += 1 + size / 4) {
    ArchiveReader cut({bytes.data(), size});
    EXPECT_FALSE(Make(Kind::kSlopedBlocks, 3, true)->Load(cut));
  }
  const auto restored = Make(Kind::kSlopedBlocks, 3, true);
  ArchiveReader reader(bytes);
  ASSERT_TRUE(restored->Load(reader));
  EXPECT_EQ(SoundWidth(*restored), SoundWidth(*prover));
}

}  // namespace
}  // namespace qbound
