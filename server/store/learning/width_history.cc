#include "server/store/learning/width_history.h"

#include "server/space/box.h"

namespace qbound {

double WidthHistory::Measure(const Bounds& bounds) {
  constexpr int kPoints = 256;
  const Premises& premises = bounds.premises();
  double sum = 0;
  for (int n = 1; n <= kPoints; ++n) {
    sum += bounds.Q(PointAt(premises.space(), premises.box(), EvenShares(n))).width();
  }
  return sum / kPoints;
}

void WidthHistory::Note(uint64_t transitions, const Bounds& bounds) {
  const std::lock_guard lock(mutex_);
  const uint64_t last = marks_.transitions.empty() ? 0 : marks_.transitions.back();
  if (transitions <= last + last / 20) return;
  marks_.transitions.push_back(transitions);
  marks_.widths.push_back(Measure(bounds));
}

WidthHistory::Marks WidthHistory::marks() const {
  const std::lock_guard lock(mutex_);
  return marks_;
}

void WidthHistory::Save(ArchiveWriter& archive) const {
  const std::lock_guard lock(mutex_);
  archive.Write(marks_.transitions);
  archive.Write(marks_.widths);
}

bool WidthHistory::Load(ArchiveReader& archive) {
  const std::lock_guard lock(mutex_);
  marks_ = {archive.ReadVector<uint64_t>(), archive.ReadVector<double>()};
  return archive.ok() && marks_.transitions.size() == marks_.widths.size();
}

}  // namespace qbound
