#include "server/expression/expression.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "server/estimate/random.h"

namespace qbound {
namespace {

const std::vector<std::string> kNames{"x", "y"};

TEST(Expression, AgreesWithTheStandardLibrary) {
  const std::pair<const char*, double (*)(double, double)> cases[] = {
      {"-x^2 + y/4", [](double x, double y) { return -x * x + y / 4; }},
      {"abs(x)^y", [](double x, double y) { return std::pow(std::abs(x), y); }},
      {"sqrt(abs(x)) * exp(y)", [](double x, double y) { return sqrt(std::abs(x)) * exp(y); }},
      {"log(abs(x)) + tanh(y)", [](double x, double y) { return log(std::abs(x)) + tanh(y); }},
      {"sin(x) - cos(y)", [](double x, double y) { return sin(x) - cos(y); }},
      {"wrap(x)", [](double x, double) { return std::remainder(x, 2 * std::numbers::pi); }},
      {"max(max(x, y), 1) - min(x, y)",
       [](double x, double y) { return std::max({x, y, 1.0}) - std::min(x, y); }},
      {"x > 0 && y < 1 ? sign(y) : x < -3 ? pi : 2",
       [](double x, double y) {
         return x > 0 && y < 1 ? std::copysign(1.0, y) : (x < -3 ? std::numbers::pi : 2);
       }},
  };
  SplitMix random(1);
  for (const auto& [text, truth] : cases) {
    const auto expression = Expression::Parse(text, kNames);
    ASSERT_TRUE(expression.ok()) << text << expression.status();
    for (int trial = 0; trial < 500; ++trial) {
      const std::array at{20 * random.Signed(), 5 * random.Signed()};
      const double expected = truth(at[0], at[1]);
      ASSERT_NEAR((*expression)(at.data()), expected, 1e-10 * (1 + std::abs(expected))) << text;
    }
  }
}

TEST(Expression, TakesNamesInAnyScript) {
  const double level = 3;
  EXPECT_EQ(Expression::Parse("2*Füllstand", {{"Füllstand"}}).value()(&level), 6);
}

TEST(Expression, NamesWhatItCannotRead) {
  EXPECT_THAT(std::string(Expression::Parse("x + z", kNames).status().message()),
              ::testing::HasSubstr("'z'"));
  std::string deep = "x";
  for (int k = 0; k < 40; ++k) deep.insert(0, "x+(").append(")");
  for (const std::string& text :
       std::vector<std::string>{"", "x +", "0,5*x", "x = 1", deep, std::string(2000, '1')}) {
    EXPECT_FALSE(Expression::Parse(text, kNames).ok()) << text;
  }
}

}  // namespace
}  // namespace qbound
