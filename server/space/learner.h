#pragma once

#include <span>

#include "server/space/archive.h"
#include "server/space/space.h"

namespace qbound {

// Something derived from a store's log. One thread at a time calls it; queries read the immutable
// views that each kind of learner publishes. Its results depend on the calls alone, not on a clock.
class Learner {
 public:
  virtual ~Learner() = default;

  // Takes the log's next transitions, a few thousand at most. Leaves heavy work to `Work`.
  virtual void Add(std::span<const Transition> transitions) = 0;

  // Does one slice of work, some tens of milliseconds at most, so that stores can share a thread.
  // Returns false once what was added is settled, and does so after a bounded number of calls.
  virtual bool Work() = 0;

  // Whether it has met something that ends its use. That must be published before it is next saved,
  // as an archive cannot say so.
  virtual bool spent() const { return false; }

  // May be called between any two slices.
  virtual void Save(ArchiveWriter& archive) const = 0;

  // Restores a new learner of the same problem. On false the learner must be discarded.
  virtual bool Load(ArchiveReader& archive) = 0;
};

}  // namespace qbound
