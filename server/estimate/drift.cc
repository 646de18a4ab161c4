#include "server/estimate/drift.h"

#include <Eigen/Dense>
#include <algorithm>
#include <functional>

namespace qbound {
namespace {

// What all stale data together weigh against the rows of one age, and against the window's in the
// last correction. At a set-point the window's slopes are those of the controller answering noise,
// and a loop that believes them starts to swing.
constexpr double kStaleShareInAnAge = 0.02;
constexpr double kStaleShareInTheWindow = 0.25;
constexpr double kEnoughVariety = 0.2;

// The constant 1, then these.
std::vector<QbFactor> DriftFactors(const Draft& draft) {
  std::vector<QbFactor> factors;
  for (int i = 0; i < draft.size(); ++i) {
    if (draft.IsParameter(i)) continue;
    factors.push_back({draft.axes[i].periodic ? kQbWave : kQbLine, i, 0, 1});
    if (draft.axes[i].periodic) factors.push_back({kQbWave, i, -0.5, 1});
  }
  return factors;
}

Eigen::VectorXd FeaturesOf(std::span<const QbFactor> factors, const Row& row) {
  Eigen::VectorXd f = Eigen::VectorXd::Ones(std::ssize(factors) + 1);
  for (int k = 1; k < f.size(); ++k) {
    f[k] = QbFactorAt(&factors[k - 1], row.inputs[factors[k - 1].input]);
  }
  return f;
}

// The means of f f' and of f * target, over the rows that are picked.
struct Moments {
  Moments(std::span<const QbFactor> factors, std::span<const Row> rows, auto picked)
      : gram(Eigen::MatrixXd::Zero(std::ssize(factors) + 1, std::ssize(factors) + 1)),
        fit(Eigen::VectorXd::Zero(gram.rows())) {
    const double count = std::ranges::count_if(rows, picked);
    for (const Row& row : rows) {
      if (!picked(row)) continue;
      const Eigen::VectorXd f = FeaturesOf(factors, row);
      gram += f * f.transpose() / count;
      fit += f * row.target / count;
    }
    gram.diagonal().array() += 1e-9;
  }

  // The linear fit to these rows, which those of `prior` hold back where these do not vary.
  // They do not hold back its mean.
  Eigen::VectorXd Solve(const Moments& prior, double share) const {
    Eigen::VectorXd weights = (gram + share * prior.gram).ldlt().solve(fit + share * prior.fit);
    weights[0] += fit[0] - gram.row(0).dot(weights);
    return weights;
  }

  Eigen::MatrixXd gram;
  Eigen::VectorXd fit;
};

}  // namespace

void DropStaleIfNeedless(const Draft& draft, std::vector<Sample>& samples) {
  if (std::ranges::none_of(samples, kIsStale)) return;
  std::vector<Row> rows;
  for (const Sample& s : samples) {
    if (!s.crowded) rows.push_back({.inputs = s.inputs.data(), .age = s.age});
  }
  if (std::ranges::count_if(rows, std::not_fn(kIsStale)) < ptrdiff_t{60} * draft.size()) return;
  const std::vector<QbFactor> factors = DriftFactors(draft);
  const Eigen::MatrixXd surplus = Moments(factors, rows, std::not_fn(kIsStale)).gram -
                                  kEnoughVariety * Moments(factors, rows, kIsStale).gram;
  if (surplus.ldlt().isPositive()) std::erase_if(samples, kIsStale);
}

std::vector<Row> Rejuvenate(const Draft& draft, std::vector<Row> rows) {
  const std::vector<QbFactor> factors = DriftFactors(draft);
  const Moments all(factors, rows, [](const Row& row) { return !row.crowded; });
  std::vector<Eigen::VectorXd> laws;
  for (int age = 0; age <= kOldest; ++age) {
    laws.push_back(Moments(factors, rows, [&](const Row& r) {
                     return r.age == age;
                   }).Solve(all, kStaleShareInAnAge));
  }
  for (Row& row : rows) row.target += FeaturesOf(factors, row).dot(laws[0] - laws[row.age]);
  return rows;
}

void CorrectForDrift(const Draft& draft, std::span<const Row> residuals, Formula& formula) {
  const auto stale = std::ranges::count_if(residuals, kIsStale);
  if (stale == 0 || stale == std::ssize(residuals)) return;
  const std::vector<QbFactor> factors = DriftFactors(draft);
  Moments unchanged(factors, residuals, kIsStale);
  unchanged.fit.setZero();
  const Eigen::VectorXd weights =
      Moments(factors, residuals, std::not_fn(kIsStale)).Solve(unchanged, kStaleShareInTheWindow);
  formula.terms.push_back({weights[0]});
  for (int k = 1; k < weights.size(); ++k) {
    formula.factors.push_back(factors[k - 1]);
    formula.terms.push_back({weights[k], {static_cast<uint16_t>(formula.factors.size())}});
  }
}

}  // namespace qbound
