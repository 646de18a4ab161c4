#pragma once

#include <mutex>

#include "server/bounds/bounds.h"
#include "server/space/archive.h"

namespace qbound {

// How a study's bounds narrowed. Its marks lie at least 5% apart, so that a billion transitions
// leave under 400, and measuring them costs the prover next to nothing. Thread-safe.
class WidthHistory {
 public:
  struct Marks {
    std::vector<uint64_t> transitions;
    std::vector<double> widths;
  };

  // The mean width of Q* at a few points, the same ones each time.
  static double Measure(const Bounds& bounds);

  // `bounds` are settled on the first `transitions`.
  void Note(uint64_t transitions, const Bounds& bounds);
  Marks marks() const;

  void Save(ArchiveWriter& archive) const;
  bool Load(ArchiveReader& archive);

 private:
  mutable std::mutex mutex_;
  Marks marks_;
};

}  // namespace qbound
