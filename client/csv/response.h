#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace qbound::csv {

// Linear least squares of a plant's rates of change on its state and its action, in constant
// memory.
class Response {
 public:
  // A sample is so many functions of the state, then the actions, then the rates.
  Response(int features, int actions, int rates);

  void Add(std::span<const double> sample);
  uint64_t count() const { return count_; }

  // From 0 to 1: of what the state leaves unexplained, the share that the action explains, on the
  // axis where that is largest.
  double ActionShare() const;

 private:
  // The sum of squares that the first so many inputs leave of a rate.
  double Unexplained(int inputs, int rate) const;

  int features_;
  int inputs_;
  int size_;
  uint64_t count_ = 0;
  std::vector<double> mean_;
  std::vector<double> moments_;  // central, in the upper triangle
  std::vector<double> deviation_;
};

}  // namespace qbound::csv
