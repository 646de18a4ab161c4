#pragma once

#include <Eigen/Core>

namespace qbound {

// Anderson's acceleration of an iteration x ← G(x): it goes on from that mix of the last few
// results whose changes cancel best. A mix that turns out much worse than no mix is taken back.
class Anderson {
 public:
  // `result` is G(`start`). It is changed in place, to the start of the next step.
  void Follow(const Eigen::VectorXd& start, Eigen::VectorXd& result);

 private:
  static constexpr int kMemory = 6;

  Eigen::VectorXd last_result_;
  Eigen::VectorXd last_change_;
  // The differences between successive results and between their changes, in a ring of columns.
  Eigen::MatrixXd results_;
  Eigen::MatrixXd changes_;
  Eigen::Matrix<double, kMemory, kMemory> gram_;  // of `changes_`
  int steps_ = 0;                                 // since it last began afresh
  int rest_ = 0;                                  // steps to leave alone
  int failures_ = 0;
};

}  // namespace qbound
