#pragma once

#include <chrono>
#include <mutex>
#include <random>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/bounds/lending.h"
#include "server/bounds/plant_slopes/cell_map.h"

namespace qbound {

// The points that were suggested lately, so that two callers do not get the same ones.
struct Leases {
  std::mutex mutex;
  std::mt19937_64 random;
  std::array<absl::flat_hash_set<uint64_t>, 2> generations;
  std::chrono::steady_clock::time_point turned;
};

// Chooses `count` samples that narrow V* over `starts` most, or Q* everywhere.
//
// The gap at a start is the discounted sum of what each backup loses along the walks of the
// optimistic and the cautious policy. So it lets walkers follow both, adds up the losses by option,
// and suggests the centres of the worst options, then of their halves. An option that is certainly
// worse than another is neither policy's choice, and gets nothing.
std::vector<Point> Focus(const Encloser& encloser, const Samples& samples, const CellMap& map,
                         int count, const std::optional<Box>& starts, Leases& leases,
                         const Lending& lending);

}  // namespace qbound
