#include "server/estimate/sparse_fit.h"

#include <Eigen/Dense>
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

namespace qbound {
namespace {

using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Eigen::VectorXd;

// Numbers of factors, in falling order; 0 is the constant 1.
using Product = std::array<uint16_t, kQbTermFactors>;

constexpr double kExact = 1e-4;      // a fit with this relative error is not improved further
constexpr double kDependent = 1e-9;  // of a column's squared norm: less is nothing new
constexpr double kProductPrice = 3;  // on top of those of its factors
constexpr double kParentPrice = 6;   // factors up to this are multiplied even if useless alone
constexpr double kHingePrice = 14;   // with a knot that was searched for
constexpr int kShortlist = 32;       // products that are examined exactly in a round
constexpr int kBlocks = 12;          // stretches of time, for validation

Product Times(Product product, int factor) {
  product.back() = factor;
  std::ranges::sort(product, std::greater());
  return product;
}

class FormulaFitter {
 public:
  FormulaFitter(std::span<const Row> rows, std::vector<Candidate> dictionary, int max_terms)
      : rows_(rows),
        dictionary_(std::move(dictionary)),
        n_(std::ssize(rows)),
        factors_(n_, dictionary_.size() + 1),
        scale_(n_),
        target_(n_),
        basis_(n_, max_terms + kQbMaxInputs) {
    factors_.col(0).setOnes();
    for (int f = 1; f < factors_.cols(); ++f) Tabulate(f);
    for (int r = 0; r < n_; ++r) {
      scale_[r] = std::sqrt(rows[r].weight);
      target_[r] = scale_[r] * rows[r].target;
    }
    residual_ = target_;
    Accept({}, scale_.normalized());
    variation_ = residual_.squaredNorm();
    floor_ = kExact * kExact * variation_ + 1e-24 * target_.squaredNorm() + 1e-60;
    // The linear terms start in, for Prune to judge. Without them |x| does not show as a hinge.
    for (int f = 1; f < factors_.cols() && 4 * size() < n_ && !Done(); ++f) {
      if (dictionary_[f - 1].factor.kind != kQbLine) continue;
      const auto basis = basis_.leftCols(size());
      const VectorXd column = factors_.col(f).cwiseProduct(scale_);
      const VectorXd fresh = column - basis * (basis.transpose() * column);
      if (fresh.norm() > 0.02 * column.norm()) Accept(Times({}, f), fresh.normalized());
    }
    max_terms_ = max_terms + size() / 2;
  }

  // Adds the worthwhile products of a shortlist. Returns false if no more are to be had.
  bool Extend() {
    if (Done()) return false;
    AddBestHinge();
    const std::vector<Product> list = Shortlist();
    MatrixXd columns = Columns(list);
    const VectorXd norms = columns.colwise().squaredNorm();
    const auto basis = basis_.leftCols(size());
    columns -= basis * (basis.transpose() * columns);

    const int before = size();

    double bar = 1;
    std::vector<bool> spent(list.size());
    while (!Done()) {
      int best = -1;
      double best_merit = bar;
      for (int c = 0; c < columns.cols(); ++c) {
        const double norm = spent[c] ? 0 : columns.col(c).squaredNorm();
        if (!(norm > kDependent * norms[c])) continue;
        const double gain = std::pow(columns.col(c).dot(residual_), 2) / norm;
        const double merit = Evidence(gain, residual_.squaredNorm() - gain) / Price(list[c]);
        if (merit > best_merit) std::tie(best, best_merit) = std::pair(c, merit);
      }
      if (best < 0) break;
      spent[best] = true;
      const VectorXd direction = columns.col(best).normalized();
      if (!HoldsAcrossTime(direction)) {
        refuted_.insert(list[best]);
        continue;
      }
      Accept(list[best], direction);
      columns.noalias() -= direction * (direction.transpose() * columns).eval();
      bar = std::max(bar, 0.15 * best_merit);  // below this a new shortlist will do better
    }
    // Correlation underrates a product that is nearly in the span of the terms, so a stalled search
    // looks once more, at many.
    const bool was_stalled = std::exchange(stalled_, size() == before);
    return !stalled_ || (!was_stalled && n_ > 200);
  }

  // Drops the terms that later ones made needless.
  void Prune() {
    const MatrixXd columns = Columns(terms_);
    const VectorXd scales = columns.colwise().norm().cwiseMax(1e-150).cwiseInverse();
    const MatrixXd scaled = columns * scales.asDiagonal();
    MatrixXd gram = scaled.transpose() * scaled;
    gram.diagonal().array() += 1e-13;
    MatrixXd inverse = gram.ldlt().solve(MatrixXd::Identity(size(), size()));
    VectorXd weights = inverse * (scaled.transpose() * target_);
    weights += inverse * (scaled.transpose() * (target_ - scaled * weights));
    double error = (target_ - scaled * weights).squaredNorm();
    std::vector<bool> dropped(size());
    for (;;) {
      int worst = -1;
      double worst_merit = 1;
      const auto loss = [&](int t) { return weights[t] * weights[t] / inverse(t, t); };
      for (int t = 1; t < size(); ++t) {
        const double merit = dropped[t] ? 1 : Evidence(loss(t), error) / Price(terms_[t]);
        if (merit < worst_merit) std::tie(worst, worst_merit) = std::pair(t, merit);
      }
      if (worst < 0) break;
      dropped[worst] = true;
      error += loss(worst);
      const VectorXd column = inverse.col(worst);
      weights -= column * (weights[worst] / column[worst]);
      inverse -= column * (column.transpose() / column[worst]);
    }
    weights_.clear();
    std::vector<Product> kept;
    for (int t = 0; t < size(); ++t) {
      if (dropped[t]) continue;
      kept.push_back(terms_[t]);
      weights_.push_back(weights[t] * scales[t]);
    }
    terms_ = std::move(kept);
  }

  // After Prune.
  Formula Finish() const {
    Formula formula;
    for (const Candidate& candidate : dictionary_) formula.factors.push_back(candidate.factor);
    for (int t = 0; t < size(); ++t) {
      QbTerm& term = formula.terms.emplace_back(std::isfinite(weights_[t]) ? weights_[t] : 0);
      std::ranges::copy(terms_[t], term.factors);
    }
    return formula;
  }

 private:
  int size() const { return static_cast<int>(terms_.size()); }

  bool Done() const { return size() >= max_terms_ || residual_.squaredNorm() <= floor_; }

  void Tabulate(int f) {
    const QbFactor& factor = dictionary_[f - 1].factor;
    for (int r = 0; r < n_; ++r)
      factors_(r, f) = QbFactorAt(&factor, rows_[r].inputs[factor.input]);
  }

  // The gain and the knot of the best hinge on one input. Running sums over the rows above the knot
  // give every knot's in one pass (Friedman 1991, section 3.9).
  std::pair<double, double> BestKnot(int input) {
    std::vector<int>& order = orders_[input];
    const auto x = [&](int r) { return rows_[r].inputs[input]; };
    if (order.empty()) {
      for (int r = 0; r < n_; ++r) order.push_back(r);
      std::ranges::sort(order, std::greater(), x);
    }
    std::pair best(0.0, 0.0);
    VectorXd basis_sum = VectorXd::Zero(size());
    VectorXd overlap = basis_sum;  // of the hinge with the basis
    double residual_sum = 0;
    double weight = 0;
    double fit = 0;
    double sum = 0;
    double squares = 0;
    const int fewest = 3 + n_ / 200;  // rows on either side of a knot
    const Interval knots = KnotRange(x(order.back()), x(order.front()));
    for (int k = 1; k + fewest <= n_; ++k) {
      const double gap = x(order[k - 1]) - x(order[k]);
      const double scale = scale_[order[k - 1]];
      basis_sum += scale * basis_.row(order[k - 1]).head(size());
      residual_sum += scale * residual_[order[k - 1]];
      weight += scale * scale;
      overlap += gap * basis_sum;
      fit += gap * residual_sum;
      squares += gap * (2 * sum + gap * weight);
      sum += gap * weight;
      const double norm = squares - overlap.squaredNorm();
      if (k < fewest || !knots.Contains(x(order[k])) || !(norm > 10 * kDependent * squares))
        continue;
      best = std::max(best, {fit * fit / norm, x(order[k])});
    }
    return best;
  }

  // The dictionary's knots miss most kinks, such as that of a cost |x - set-point|.
  void AddBestHinge() {
    double best_gain = 0.03 * residual_.squaredNorm();
    std::optional<QbFactor> best;
    int last_input = -1;
    for (const Candidate& candidate : dictionary_) {
      const int input = candidate.factor.input;
      if (candidate.factor.kind != kQbHinge || input <= last_input) continue;
      last_input = input;
      const auto [gain, knot] = BestKnot(input);
      if (gain > best_gain)
        std::tie(best_gain, best) = std::pair(gain, QbFactor{kQbHinge, input, knot, 1});
    }
    if (!best) return;
    dictionary_.push_back({*best, kHingePrice});
    factors_.conservativeResize(Eigen::NoChange, factors_.cols() + 1);
    Tabulate(static_cast<int>(dictionary_.size()));
  }

  MatrixXd Columns(std::span<const Product> products) const {
    MatrixXd columns(n_, products.size());
    for (int c = 0; c < columns.cols(); ++c) {
      const auto of = [&](int k) { return factors_.col(products[c][k]).array(); };
      columns.col(c) = of(0) * of(1) * of(2) * of(3) * scale_.array();
    }
    return columns;
  }

  double Price(const Product& product) const {
    double price = product[1] > 0 ? kProductPrice : 0;
    for (const int f : product) price += f > 0 ? dictionary_[f - 1].price : 0;
    return price;
  }

  // The likelihood-ratio statistic of a term that lowers the squared error by `gain`, to `error`.
  double Evidence(double gain, double error) const {
    const double freedom = std::max(n_ - size() - 1, 1);
    return freedom * std::log1p(gain / std::max(error, floor_ * std::max(1.0, freedom / 100)));
  }

  // Whether a new direction predicts each stretch of time from the others. Neighbouring rows share
  // their errors, so significance alone would admit the accidents of one stretch.
  bool HoldsAcrossTime(const VectorXd& direction) const {
    const double total = direction.dot(residual_);
    // Where the fit is already close, what is left is detail that some stretches never come near.
    const double error = residual_.squaredNorm();
    if (total * total > 0.5 * error || error < 0.03 * variation_) return true;
    double gain = 0;
    for (int b = 0; b < kBlocks; ++b) {
      const int begin = n_ * b / kBlocks;
      const int length = n_ * (b + 1) / kBlocks - begin;
      const double fit = direction.segment(begin, length).dot(residual_.segment(begin, length));
      const double share = direction.segment(begin, length).squaredNorm();
      const double weight = (total - fit) / std::max(1 - share, 1e-9);  // fitted without b
      gain += 2 * weight * fit - weight * weight * share;
    }
    return gain > 0;
  }

  void Accept(const Product& product, const VectorXd& direction) {
    basis_.col(size()) = direction;
    residual_ -= direction * direction.dot(residual_);
    terms_.push_back(product);
  }

  // What may be multiplied by a further factor: the terms, each also less one of its factors, and
  // the plainest factors.
  std::vector<Product> Parents() const {
    std::set<Product> parents;
    for (const Product& term : terms_) {
      if (term.back() == 0) parents.insert(term);
      for (int k = 0; k < kQbTermFactors; ++k) {
        Product reduced = term;
        reduced[k] = reduced.back();
        parents.insert(Times(reduced, 0));
      }
    }
    for (int f = 1; f < factors_.cols(); ++f) {
      if (dictionary_[f - 1].price <= kParentPrice) parents.insert(Times({}, f));
    }
    return {parents.begin(), parents.end()};
  }

  // The single factors, and the products that correlate best with the residual.
  std::vector<Product> Shortlist() const {
    const std::vector<Product> parents = Parents();
    const MatrixXf left = Columns(parents).colwise().normalized().cast<float>();
    const MatrixXf right = factors_.cast<float>();
    const MatrixXf fits =
        left.transpose() * (residual_.normalized().cast<float>().asDiagonal() * right);
    const MatrixXf norms = left.cwiseAbs2().transpose() * right.cwiseAbs2();
    std::vector<std::pair<double, Product>> ranked;
    for (int p = 1; p < std::ssize(parents); ++p) {
      for (int f = 1; f < right.cols(); ++f) {
        const Product product = Times(parents[p], f);
        const double score = fits(p, f) * fits(p, f) / norms(p, f) / Price(product);
        if (std::isfinite(score) && !refuted_.contains(product))
          ranked.emplace_back(-score, product);
      }
    }
    const int length = stalled_ ? 12 * kShortlist : kShortlist;
    const auto end = ranked.begin() + std::min<ptrdiff_t>(std::ssize(ranked), 4 * length);
    std::ranges::partial_sort(ranked, end);
    std::set<Product> list;
    for (auto it = ranked.begin(); it != end && std::ssize(list) < length; ++it) {
      list.insert(it->second);
    }
    for (int f = 1; f < right.cols(); ++f) list.insert(Times({}, f));
    for (const Product& term : terms_) list.erase(term);
    return {list.begin(), list.end()};
  }

  std::span<const Row> rows_;
  std::vector<Candidate> dictionary_;
  int n_;
  int max_terms_ = kQbMaxInputs + 1;
  MatrixXd factors_;  // the value of each at each row
  VectorXd scale_;    // of each row: the root of its weight
  VectorXd target_;
  MatrixXd basis_;  // orthonormal, spanning the terms
  VectorXd residual_;
  double variation_ = 0;  // the squared error of the mean
  double floor_ = 0;      // a squared error that counts as none
  std::vector<Product> terms_;
  std::vector<double> weights_;
  std::set<Product> refuted_;
  bool stalled_ = false;
  std::array<std::vector<int>, kQbMaxInputs> orders_;  // of the rows, by falling input
};

}  // namespace

double Formula::At(const double* inputs) const {
  double sum = 0;
  for (const QbTerm& term : terms) {
    double product = term.weight;
    for (const int f : term.factors) {
      if (f > 0) product *= QbFactorAt(&factors[f - 1], inputs[factors[f - 1].input]);
    }
    sum += product;
  }
  return sum;
}

Task FitFormula(std::span<const Row> rows, std::vector<Candidate> dictionary, int max_terms,
                Formula& formula) {
  if (rows.empty()) co_return;
  FormulaFitter fitter(rows, std::move(dictionary), max_terms);
  while (fitter.Extend()) co_yield {};
  fitter.Prune();
  formula = fitter.Finish();
}

}  // namespace qbound
