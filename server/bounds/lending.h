#pragma once

#include <chrono>
#include <cstddef>

namespace qbound {

// A suggested point is left to whoever got it for this long at least, and twice that at most.
inline constexpr std::chrono::seconds kSuggestionLease{60};

// The terms on which points are handed out.
struct Lending {
  // For remembering them between calls. Beyond it, leases end early.
  size_t max_bytes = size_t{128} << 20;
  std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now();
};

}  // namespace qbound
