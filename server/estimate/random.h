#pragma once

#include <cstdint>

namespace qbound {

// SplitMix64. Unlike the standard engines it is sound from the first draw of any seed, and costs
// nothing to seed, which Explore does on every call.
class SplitMix {
 public:
  explicit SplitMix(uint64_t seed) : state_(seed) {}

  // Within [0, 1).
  double Uniform() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>((z ^ (z >> 31)) >> 11) * 0x1p-53;
  }

  // Within [-1, 1).
  double Signed() { return 2 * Uniform() - 1; }

 private:
  uint64_t state_;
};

}  // namespace qbound
