#include "client/csv/response.h"

#include <Eigen/Cholesky>
#include <algorithm>

namespace qbound::csv {

Response::Response(int features, int actions, int rates)
    : features_(features),
      inputs_(features + actions),
      size_(inputs_ + rates),
      mean_(size_),
      moments_(size_ * size_),
      deviation_(size_) {}

// Welford's update: M += (n - 1) / n d d', with d the sample less the mean so far.
void Response::Add(std::span<const double> sample) {
  const double share = 1.0 / ++count_;
  for (int i = 0; i < size_; ++i) {
    deviation_[i] = sample[i] - mean_[i];
    mean_[i] += share * deviation_[i];
    for (int j = 0; j <= i; ++j)
      moments_[i * size_ + j] += (1 - share) * deviation_[i] * deviation_[j];
  }
}

double Response::Unexplained(int inputs, int rate) const {
  const Eigen::Map<const Eigen::MatrixXd> moments(moments_.data(), size_, size_);
  Eigen::MatrixXd normal = moments.topLeftCorner(inputs, inputs);
  normal.diagonal() *= 1 + 1e-9;  // an action that follows from the state then adds nothing
  const Eigen::VectorXd cross = moments.col(rate).head(inputs);
  const Eigen::VectorXd weights = Eigen::LDLT<Eigen::MatrixXd, Eigen::Upper>(normal).solve(cross);
  return std::max(0.0, moments(rate, rate) - cross.dot(weights));
}

double Response::ActionShare() const {
  const double freedom = static_cast<double>(count_) - 1;
  double most = 0;
  for (int rate = inputs_; rate < size_ && freedom > inputs_; ++rate) {
    const double without = Unexplained(features_, rate);
    if (without <= 1e-6 * moments_[rate * size_ + rate]) continue;
    most = std::max(most, 1 - Unexplained(inputs_, rate) / (freedom - inputs_) /
                                  (without / (freedom - features_)));
  }
  return most;
}

}  // namespace qbound::csv
