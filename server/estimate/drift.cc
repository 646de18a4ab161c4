#include "server/estimate/drift.h"

#include <Eigen/Dense>
#include <algorithm>

namespace qbound {
namespace {

constexpr double kStaleShare = 0.02;  // what all stale data together weigh, against the window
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

// The means of f f' and of f * target, over the stale rows or over the others.
struct Moments {
  Moments(std::span<const QbFactor> factors, std::span<const Row> rows, bool stale)
      : gram(Eigen::MatrixXd::Zero(std::ssize(factors) + 1, std::ssize(factors) + 1)),
        fit(Eigen::VectorXd::Zero(gram.rows())) {
    const double count = std::ranges::count(rows, stale, &Row::stale);
    Eigen::VectorXd f = Eigen::VectorXd::Ones(gram.rows());
    for (const Row& row : rows) {
      if (row.stale != stale) continue;
      for (int k = 1; k < f.size(); ++k) {
        f[k] = QbFactorAt(&factors[k - 1], row.inputs[factors[k - 1].input]);
      }
      gram += f * f.transpose() / count;
      fit += f * row.target / count;
    }
    gram.diagonal().array() += 1e-9;
  }

  Eigen::MatrixXd gram;
  Eigen::VectorXd fit;
};

}  // namespace

void DropStaleIfNeedless(const Draft& draft, std::vector<Sample>& samples) {
  std::vector<Row> rows;
  for (const Sample& s : samples) {
    if (!s.crowded) rows.push_back({.inputs = s.inputs.data(), .stale = s.stale});
  }
  const auto stale = std::ranges::count_if(rows, &Row::stale);
  if (std::ranges::none_of(samples, &Sample::stale)) return;
  if (std::ssize(rows) - stale < ptrdiff_t{60} * draft.size()) return;
  const std::vector<QbFactor> factors = DriftFactors(draft);
  const Eigen::MatrixXd surplus =
      Moments(factors, rows, false).gram - kEnoughVariety * Moments(factors, rows, true).gram;
  if (surplus.ldlt().isPositive()) std::erase_if(samples, [](const Sample& s) { return s.stale; });
}

void CorrectForDrift(const Draft& draft, std::span<const Row> residuals, Formula& formula) {
  const auto stale = std::ranges::count_if(residuals, &Row::stale);
  if (stale == 0 || stale == std::ssize(residuals)) return;
  const std::vector<QbFactor> factors = DriftFactors(draft);
  const Moments window(factors, residuals, false);
  const Eigen::MatrixXd gram = window.gram + kStaleShare * Moments(factors, residuals, true).gram;
  const Eigen::VectorXd weights = gram.ldlt().solve(window.fit);
  formula.terms.push_back({weights[0]});
  for (int k = 1; k < weights.size(); ++k) {
    formula.factors.push_back(factors[k - 1]);
    formula.terms.push_back({weights[k], {static_cast<uint16_t>(formula.factors.size())}});
  }
}

}  // namespace qbound
