#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "server/bounds/premises.h"
#include "server/bounds/samples.h"

namespace qbound {

// Looks for noise that nobody declared: equal inputs whose outcomes differ by more than the
// declaration allows. Bounds need not cross for that, and would be false all the same.
class Repeats {
 public:
  // Both must outlive this.
  Repeats(const Premises& premises, const Samples& samples);

  void Remember(int sample);

  // The remembered sample with this very input.
  std::optional<int> Find(const Point& input) const;

  // Compares `step` with `sample` and with the extremes of its earlier repeats.
  std::optional<Conflict> Check(int sample, const Transition& step);

  size_t bytes() const;

 private:
  // The repeats with the least and the greatest value of each output: state axes, then the reward.
  struct Extreme {
    double offset = 0;  // from the first sample's value
    uint64_t position = 0;
  };
  using Extremes = std::vector<std::array<Extreme, 2>>;

  uint64_t Hash(const double* input) const;
  double Allowance(int output, double reward) const;

  const Premises& premises_;
  const Samples& samples_;
  absl::flat_hash_map<uint64_t, int> by_input_;
  absl::flat_hash_map<int, Extremes> extremes_;
};

}  // namespace qbound
