#pragma once

#include <map>

#include "server/estimate/vertices/vertex_method.h"

namespace qbound {

// Cho's section 5: each transition moves the value of its pair, which starts at 0, one step towards
// r + γ max_a' Q(s', a'). Nothing is replayed.
class VertexQLearning final : public VertexMethod {
 public:
  using VertexMethod::VertexMethod;

  bool Work() override;
  size_t memory_bytes() const override;

 private:
  void Learn(uint64_t pair, const Transition& transition) override;
  void SaveValues(ArchiveWriter& archive) const override;
  bool LoadValues(ArchiveReader& archive) override;

  std::map<uint64_t, double> values_;  // of the pairs that were tried
};

}  // namespace qbound
