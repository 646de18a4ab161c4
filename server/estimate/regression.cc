#include "server/estimate/regression.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "server/estimate/dictionary.h"
#include "server/estimate/drift.h"

namespace qbound {
namespace {

double SquaredTargets(std::span<const Row> rows) {
  double sum = 0;
  for (const Row& row : rows) sum += row.target * row.target;
  return sum;
}

// A tree for what the formula left over, if each third of the time is clearly better predicted by
// one grown on the rest. The bar is high: a plan seeks out any sliver in which a leaf that was
// grown for a few outliers gives the plant a free push.
std::vector<QbNode> CorrectLocally(std::span<const Row> residuals, int inputs) {
  const auto grow = [&](std::span<const Row> rows) {
    const double variance = SquaredTargets(rows) / std::max<double>(rows.size(), 1);
    return GrowTree(
        rows,
        {.preference = std::vector<double>(inputs, 1), .min_leaf = 3, .leaf_cost = 3 * variance});
  };
  for (size_t third = 0; third < 3; ++third) {
    std::array<std::vector<Row>, 2> parts;
    for (size_t n = 0; n < residuals.size(); ++n) {
      parts[n * 12 / residuals.size() % 3 == third].push_back(residuals[n]);
    }
    const std::vector<QbNode> trial = grow(parts[0]);
    const double before = SquaredTargets(parts[1]);
    for (Row& row : parts[1]) row.target -= QbTreeAt(trial.data(), 0, row.inputs);
    if (!(SquaredTargets(parts[1]) < 0.75 * before)) return {{.input = -1}};
  }
  return grow(residuals);
}

std::vector<Row> Residuals(std::vector<Row> rows, const Regression& regression) {
  for (Row& row : rows) row.target -= regression.At(row.inputs);
  return rows;
}

// The size that the given share of the targets stay within.
double Quantile(std::vector<Row> rows, double share) {
  const auto nth = rows.begin() + static_cast<ptrdiff_t>(share * rows.size());
  std::ranges::nth_element(rows, nth, {}, [](const Row& row) { return std::abs(row.target); });
  return std::abs(nth->target);
}

// The rows that a regression misses least: the given share of them.
std::vector<Row> BestFitted(std::span<const Row> rows, const Regression& regression, double share) {
  const std::vector<Row> residuals = Residuals({rows.begin(), rows.end()}, regression);
  const double limit = Quantile(residuals, share);
  std::vector<Row> kept;
  for (size_t r = 0; r < rows.size(); ++r) {
    if (std::abs(residuals[r].target) <= limit) kept.push_back(rows[r]);
  }
  return kept;
}

// Weighs each row by the precision of the fit around it. Otherwise violent motion,
// which no short formula fits, would buy its fit with errors where the plant is calm. Returns
// whether the weights differ much.
bool WeighByPrecision(const Regression& regression, int inputs, std::vector<Row>& rows) {
  std::vector<Row> logs = Residuals(rows, regression);
  const double floor = 0.01 * SquaredTargets(logs) / logs.size() + 1e-100;
  for (Row& row : logs) row.target = std::log(row.target * row.target + floor);
  const std::vector<QbNode> tree =
      GrowTree(logs, {.preference = std::vector<double>(inputs, 1),
                      .min_leaf = 15 + static_cast<int>(rows.size() / 50),
                      .leaf_cost = 40});
  // Squared, since the fit so far has spread its errors and so understates the differences.
  for (Row& row : rows) {
    row.weight = std::pow(floor * std::exp(-QbTreeAt(tree.data(), 0, row.inputs)), 2);
  }
  const auto [least, most] = std::ranges::minmax(rows, {}, &Row::weight);
  return most.weight > 4 * least.weight;
}

// Many rewards are a plain law with local exceptions, such as obstacles, which bend a fit to all
// rows everywhere. This looks for a law that most rows obey exactly (least trimmed squares), from
// the median and from the fit so far.
Task FindPlainLaw(std::span<const Row> rows, const std::vector<Candidate>& dictionary,
                  int max_terms, double negligible, Regression& regression, bool& found) {
  constexpr double kMost = 0.6;
  const auto miss = [&](const Regression& trial) {
    return Quantile(Residuals({rows.begin(), rows.end()}, trial), kMost);
  };
  std::vector<Row> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted, {}, &Row::target);
  Regression trial{.formula = {.terms = {{sorted[sorted.size() / 2].target}}}};
  if (miss(regression) < miss(trial)) trial = regression;
  for (double last = kInfinity; miss(trial) > 0.1 * negligible;) {
    if (miss(trial) > 0.5 * last) co_return;
    last = miss(trial);
    const std::vector<Row> kept = BestFitted(rows, trial, kMost);
    co_yield elements_of(FitFormula(kept, dictionary, max_terms, trial.formula));
  }
  regression.formula = std::move(trial.formula);
  found = true;
}

Task FitRows(const Draft& draft, std::vector<Row> rows, int inputs, Regression& regression) {
  std::erase_if(rows, [](const Row& row) { return row.crowded; });
  if (rows.empty()) co_return;
  const auto [least, most] = std::ranges::minmax(rows, {}, &Row::target);
  regression.seen = {least.target, most.target};
  const double n = rows.size();
  const double negligible = 1e-3 * regression.seen.width() + 1e-12;
  const int max_terms = 1 + static_cast<int>(std::min(n / 2, 8 + 1.2 * std::sqrt(n)));
  const std::vector<Candidate> dictionary = Dictionary(draft, rows, inputs);
  co_yield elements_of(FitFormula(rows, dictionary, max_terms, regression.formula));
  std::vector<Row> residuals = Residuals(rows, regression);
  regression.exact = std::sqrt(SquaredTargets(residuals) / n) <= negligible;

  // A few wild rows (impacts, glitches) would spoil the formula for all, so the tree gets those.
  const double tame = Quantile(residuals, 0.97);
  const bool wild = SquaredTargets(residuals) > 0.6 * n * tame * tame;
  std::vector<Row> kept = wild ? BestFitted(rows, regression, 0.97) : rows;
  if (!regression.exact && (WeighByPrecision(regression, inputs, kept) || wild)) {
    co_yield elements_of(FitFormula(kept, dictionary, max_terms, regression.formula));
    residuals = Residuals(rows, regression);
  }
  co_yield {};
  if (!regression.exact) {
    // Where nearly every reward is predicted exactly there is no noise, and one exception is news.
    bool trusted = inputs > draft.size() && Quantile(residuals, 0.8) <= negligible;
    if (inputs > draft.size() && n >= 100) {
      co_yield elements_of(
          FindPlainLaw(rows, dictionary, max_terms, negligible, regression, trusted));
      residuals = Residuals(rows, regression);
    }
    regression.tree = trusted ? GrowTree(residuals, {.preference = std::vector<double>(inputs, 1),
                                                     .leaf_cost = 100 * negligible * negligible})
                              : CorrectLocally(residuals, inputs);
  }
  regression.error = std::sqrt(SquaredTargets(Residuals(rows, regression)) / n);
  co_yield {};
}

}  // namespace

Task Regress(const Draft& draft, std::vector<Row> rows, int inputs, Regression& regression) {
  co_yield elements_of(FitRows(draft, rows, inputs, regression));
  const bool ages = std::ranges::any_of(rows, &Row::age);
  if (ages && !regression.exact) {
    Regression young;
    co_yield elements_of(FitRows(draft, Rejuvenate(draft, rows), inputs, young));
    young.seen = Hull(young.seen, regression.seen);
    if (young.error < regression.error) regression = std::move(young);
  }
  CorrectForDrift(draft, Residuals(rows, regression), regression.formula);
}

}  // namespace qbound
