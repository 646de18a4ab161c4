#pragma once

#include <vector>

#include "server/space/archive.h"
#include "server/space/space.h"

namespace qbound {

inline constexpr int kOldest = 63;

// Older than the window.
inline constexpr auto kIsStale = [](const auto& aged) { return aged.age >= 4; };

// A transition that stands for `weight` of the log's: itself and dropped ones near it.
struct Witness : Transition {
  double weight = 1;
  bool first = false;  // it does not continue the transition before it
  int age = 0;         // in quarters of the window, up to kOldest
};

// Reduces the witnesses to at most `count`, spread as evenly as they allow, in their old order. The
// newest in each neighbourhood stays and takes over the weight of the others. The last `spared`
// stay too, and do not count.
void Thin(const Space& space, size_t count, size_t spared, std::vector<Witness>& witnesses);

// A bounded, well-spread part of the log. Adding costs amortised constant time.
class WorkingSet {
 public:
  WorkingSet(Space space, size_t capacity, uint64_t window)
      : space_(std::move(space)), capacity_(capacity), window_(window) {}

  void Add(const Transition& transition);

  // A copy with their ages.
  std::vector<Witness> Witnesses() const;

  bool empty() const { return witnesses_.empty(); }
  size_t memory_bytes() const { return witnesses_.capacity() * sizeof(Witness); }

  void Save(ArchiveWriter& archive) const;
  bool Load(ArchiveReader& archive);

 private:
  Space space_;
  size_t capacity_;
  uint64_t window_;
  std::vector<Witness> witnesses_;
};

}  // namespace qbound
