#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "server/parallel/parallel.h"

namespace qbound {

// Calls `sweep(first, end, values)` for so many slabs of `slab` values each. Much `work` is done in
// two halves at once, each of which sees the other as it was before.
template <typename Sweep>
void SweepInHalves(size_t slabs, size_t slab, size_t work, std::span<double> values, Sweep sweep) {
  constexpr size_t kWorthHalving = 200'000;  // products
  if (work < kWorthHalving || slabs < 2) return sweep(0, slabs, values.data());
  const size_t middle = slabs / 2;
  std::vector<double> twin(values.begin(), values.end());
  ParallelFor(2, 1, [&](int half, int) {
    half == 0 ? sweep(0, middle, values.data()) : sweep(middle, slabs, twin.data());
  });
  std::ranges::copy(std::span(twin).subspan(middle * slab), values.subspan(middle * slab).begin());
}

}  // namespace qbound
