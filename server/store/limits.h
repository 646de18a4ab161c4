#pragma once

#include <cstddef>

// The limits that no flag changes. docs/promises.md lists them all.

namespace qbound::limits {

inline constexpr int kDiscreteValues = 1024;      // on one axis
inline constexpr double kDiscreteActions = 4096;  // combinations, over all action axes
inline constexpr size_t kNameBytes = 128;         // of an axis or a client
inline constexpr int kBatch = 100'000;            // transitions, points or suggestions a call
inline constexpr int kMessageBytes = 32 << 20;
inline constexpr size_t kQueuedBytes = 64 << 20;  // from control streams, a store
inline constexpr size_t kServerQueuedBytes = 256 << 20;
inline constexpr int kExclusionRuns = 100'000;
inline constexpr int kNamedSnapshots = 1000;  // a store
inline constexpr int kPins = 32;              // a store
inline constexpr int kPromotions = 100;       // that can be rolled back
// Products of three such numbers are still finite.
inline constexpr double kLargestNumber = 1e100;

}  // namespace qbound::limits
