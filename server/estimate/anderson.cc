#include "server/estimate/anderson.h"

#include <Eigen/Cholesky>

namespace qbound {

void Anderson::Follow(const Eigen::VectorXd& start, Eigen::VectorXd& result) {
  if (rest_ > 0) {
    --rest_;
    return;
  }
  Eigen::VectorXd change = result - start;
  if (steps_ > 1 && !(change.norm() < 2 * last_change_.norm())) {
    result = last_result_;
    steps_ = 0;
    rest_ = ++failures_;  // so that plain steps, which surely converge, take over in the end
    return;
  }
  const int known = std::min(steps_, kMemory);
  if (known > 0) {
    results_.resize(result.size(), kMemory);
    changes_.resize(result.size(), kMemory);
    const int newest = (steps_ - 1) % kMemory;
    results_.col(newest) = result - last_result_;
    changes_.col(newest) = change - last_change_;
    for (int k = 0; k < known; ++k) {
      gram_(k, newest) = gram_(newest, k) = changes_.col(k).dot(changes_.col(newest));
    }
  }
  ++steps_;
  last_result_ = result;
  last_change_ = std::move(change);
  if (known == 0) return;
  Eigen::MatrixXd gram = gram_.topLeftCorner(known, known);
  gram.diagonal() *= 1 + 1e-10;
  const Eigen::VectorXd mix =
      gram.ldlt().solve(changes_.leftCols(known).transpose() * last_change_);
  if (mix.allFinite()) result.noalias() -= results_.leftCols(known) * mix;
}

}  // namespace qbound
