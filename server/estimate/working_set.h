#pragma once

#include <vector>

#include "server/space/archive.h"
#include "server/space/space.h"

namespace qbound {

// A transition that stands for `weight` of the log's: itself and dropped ones near it.
struct Witness : Transition {
  double weight = 1;
  bool first = false;  // it does not continue the transition before it
};

// Reduces the witnesses to at most `count`, spread as evenly as they allow, in their old order. The
// newest in each neighbourhood stays and takes over the weight of the others.
void Thin(const Space& space, size_t count, std::vector<Witness>& witnesses);

// A bounded, well-spread part of the log. Adding costs amortised constant time.
class WorkingSet {
 public:
  WorkingSet(Space space, size_t capacity) : space_(std::move(space)), capacity_(capacity) {}

  void Add(const Transition& transition);

  const std::vector<Witness>& witnesses() const { return witnesses_; }
  size_t memory_bytes() const { return witnesses_.capacity() * sizeof(Witness); }

  void Save(ArchiveWriter& archive) const;
  bool Load(ArchiveReader& archive);

 private:
  Space space_;
  size_t capacity_;
  std::vector<Witness> witnesses_;
};

}  // namespace qbound
