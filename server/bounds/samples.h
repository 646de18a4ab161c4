#pragma once

#include "server/bounds/paged_array.h"
#include "server/space/archive.h"
#include "server/space/space.h"

namespace qbound {

// Transitions of one period, packed for their space and numbered from 0.
class Samples {
 public:
  explicit Samples(const Space& space)
      : axes_(space.size()), states_(space.states), rows_(axes_ + states_ + 2) {}

  int size() const { return rows_.size(); }
  size_t bytes() const { return rows_.bytes(); }

  const double* from(int k) const { return &rows_[k]; }
  const double* to(int k) const { return from(k) + axes_; }
  double reward(int k) const { return to(k)[states_]; }
  bool terminated(int k) const { return std::signbit(tag(k)); }
  uint64_t position(int k) const { return static_cast<uint64_t>(std::abs(tag(k))); }

  Point From(int k) const {
    Point point{};
    std::copy_n(from(k), axes_, point.begin());
    return point;
  }

  Transition Get(int k) const {
    Transition step{
        .from = From(k), .reward = reward(k), .terminated = terminated(k), .position = position(k)};
    std::copy_n(to(k), states_, step.to.begin());
    return step;
  }

  int Append(const Transition& step) {
    const int k = rows_.Append();
    double* out = std::copy_n(step.from.begin(), axes_, &rows_.Edit(k));
    out = std::copy_n(step.to.begin(), states_, out);
    out[0] = step.reward;
    out[1] = std::copysign(static_cast<double>(step.position), step.terminated ? -1 : 1);
    return k;
  }

  void Save(ArchiveWriter& archive) const {
    archive.Write<uint64_t>(size());
    for (int k = 0; k < size(); ++k) {
      for (int i = 0; i < axes_ + states_ + 2; ++i) archive.Write(from(k)[i]);
    }
  }

  // False unless every number is finite.
  bool Load(ArchiveReader& archive) {
    for (auto count = archive.Read<uint64_t>(); count > 0 && archive.ok(); --count) {
      const int k = rows_.Append();
      for (double& number : std::span(&rows_.Edit(k), axes_ + states_ + 2)) {
        number = archive.Read<double>();
        if (!std::isfinite(number)) return false;
      }
      if (std::abs(tag(k)) > 0x1p53) return false;
    }
    return archive.ok();
  }

 private:
  // The position, with the sign bit set if the transition terminated.
  double tag(int k) const { return to(k)[states_ + 1]; }

  int axes_;
  int states_;
  PagedArray<double> rows_;
};

}  // namespace qbound
