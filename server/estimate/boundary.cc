#include "server/estimate/boundary.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>

namespace qbound {
namespace {

class LogisticSearch {
 public:
  LogisticSearch(std::span<const Row> rows, std::vector<Candidate> dictionary)
      : dictionary_(std::move(dictionary)), labels_(rows.size()) {
    const int n = static_cast<int>(rows.size());
    const int count = static_cast<int>(dictionary_.size());
    factors_.setOnes(n, count + 1);
    for (int r = 0; r < n; ++r) {
      labels_[r] = rows[r].target;
      for (int f = 0; f < count; ++f) {
        const QbFactor& factor = dictionary_[f].factor;
        factors_(r, f + 1) = QbFactorAt(&factor, rows[r].inputs[factor.input]);
      }
    }
    best_ = Fit({{{0, 0}}, Eigen::VectorXd::Zero(1)});
  }

  // Adds the best of the likeliest terms and drops those that it makes needless. Returns false if
  // that gains nothing.
  bool Improve() {
    const Logit before = best_;
    for (const Pair& pair : Likeliest()) {
      Logit trial = before;
      trial.terms.push_back(pair);
      trial.weights.conservativeResizeLike(Eigen::VectorXd::Zero(std::ssize(trial.terms)));
      Consider(std::move(trial));
    }
    if (best_.cost == before.cost) return false;
    for (auto t = std::ssize(best_.terms) - 2; t > 0; --t) {
      Logit trial = best_;
      trial.terms.erase(trial.terms.begin() + t);
      trial.weights.setZero(std::ssize(trial.terms));
      Consider(std::move(trial));
    }
    return true;
  }

  Boundary Finish() const {
    Boundary boundary{.cost = best_.cost};
    for (const Candidate& candidate : dictionary_) {
      boundary.log_odds.factors.push_back(candidate.factor);
    }
    for (int t = 0; t < best_.weights.size(); ++t) {
      boundary.log_odds.terms.push_back({best_.weights[t], {best_.terms[t][0], best_.terms[t][1]}});
    }
    return boundary;
  }

 private:
  using Pair = std::array<uint16_t, 2>;  // of factors; 0 is the constant 1

  struct Logit {
    std::vector<Pair> terms;
    Eigen::VectorXd weights;
    double cost = 0;
  };

  // Keeps the weights finite where the classes can be separated, as they usually can.
  static constexpr double kRidge = 2e-5;

  void Consider(Logit trial) {
    trial = Fit(std::move(trial));
    if (trial.cost < best_.cost) best_ = std::move(trial);
  }

  double Price(Pair pair) const {
    double price = 0;
    for (const int f : pair) price += f > 0 ? 0.5 * dictionary_[f - 1].price + 1 : 0;
    return price;
  }

  Eigen::MatrixXd Design(const std::vector<Pair>& terms) const {
    Eigen::MatrixXd design(factors_.rows(), terms.size());
    for (int t = 0; t < design.cols(); ++t) {
      design.col(t) = factors_.col(terms[t][0]).cwiseProduct(factors_.col(terms[t][1]));
    }
    return design;
  }

  static Eigen::ArrayXd Chances(const Eigen::VectorXd& log_odds) {
    return (1 + (-log_odds.array().max(-30).min(30)).exp()).inverse();
  }

  // Newton's method with backtracking.
  Logit Fit(Logit logit) const {
    const Eigen::MatrixXd design = Design(logit.terms);
    const Eigen::VectorXd ridge =
        kRidge * design.colwise().squaredNorm().array() / design.rows() + 1e-12;
    Eigen::ArrayXd chances;
    const auto deviance = [&](const Eigen::VectorXd& weights) {
      chances = Chances(design * weights);
      return -2 * (1 - labels_ - chances).abs().log().sum() + ridge.dot(weights.cwiseAbs2());
    };
    logit.cost = deviance(logit.weights);
    for (int round = 0; round < 20; ++round) {
      Eigen::MatrixXd hessian =
          design.transpose() * (chances * (1 - chances)).matrix().asDiagonal() * design;
      hessian.diagonal() += ridge;
      Eigen::VectorXd step = hessian.ldlt().solve(
          design.transpose() * (labels_ - chances).matrix() - ridge.cwiseProduct(logit.weights));
      double cost = deviance(logit.weights + step);
      for (int k = 0; k < 5 && !(cost < logit.cost); ++k)
        cost = deviance(logit.weights + (step /= 3));
      if (!(cost < logit.cost)) break;
      logit.weights += step;
      if (std::exchange(logit.cost, cost) - cost < 0.1) break;
    }
    for (const Pair& pair : logit.terms) logit.cost += Price(pair);
    return logit;
  }

  // Ranks the pairs by Rao's score test: gradient^2 / the information not in the present terms.
  std::vector<Pair> Likeliest() const {
    const Eigen::MatrixXd design = Design(best_.terms);
    const Eigen::ArrayXd chances = Chances(design * best_.weights);
    const Eigen::VectorXd variances = chances * (1 - chances);
    const auto weighted = [&](const Eigen::VectorXd& by) -> Eigen::MatrixXd {
      return factors_.transpose() * by.asDiagonal() * factors_;
    };
    const Eigen::MatrixXd gradients = weighted(labels_ - chances);
    const Eigen::MatrixXd squares = factors_.cwiseAbs2();
    Eigen::MatrixXd information = squares.transpose() * variances.asDiagonal() * squares;
    const Eigen::MatrixXd floor = 1e-4 * information;
    Eigen::MatrixXd basis = design;
    for (int t = 0; t < basis.cols(); ++t) {  // made orthonormal under the variances
      basis.col(t) -= basis.leftCols(t) *
                      (basis.leftCols(t).transpose() * variances.cwiseProduct(basis.col(t))).eval();
      basis.col(t) /= std::sqrt(variances.dot(basis.col(t).cwiseAbs2()) + 1e-30);
      information -= weighted(variances.cwiseProduct(basis.col(t))).cwiseAbs2();
    }
    std::vector<std::pair<double, Pair>> ranked;
    for (uint16_t f = 1; f < static_cast<uint16_t>(factors_.cols()); ++f) {
      for (uint16_t g = 0; g < f; ++g) {
        const double score = std::pow(gradients(f, g), 2) / (information(f, g) + floor(f, g));
        if (score > 0 && !std::ranges::contains(best_.terms, Pair{f, g})) {
          ranked.push_back({-score / Price({f, g}), {f, g}});
        }
      }
    }
    std::ranges::sort(ranked);
    std::vector<Pair> likeliest;
    for (size_t k = 0; k < ranked.size() && k < 3; ++k) likeliest.push_back(ranked[k].second);
    return likeliest;
  }

  std::vector<Candidate> dictionary_;
  Eigen::ArrayXd labels_;
  Eigen::MatrixXd factors_;
  Logit best_;
};

}  // namespace

Task FitBoundary(std::span<const Row> rows, std::vector<Candidate> dictionary, Boundary& boundary) {
  LogisticSearch search(rows, std::move(dictionary));
  for (int round = 0; round < 8 && search.Improve(); ++round) co_yield {};
  boundary = search.Finish();
}

}  // namespace qbound
