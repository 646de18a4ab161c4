#pragma once

#include <map>
#include <optional>

#include "server/estimate/table.h"
#include "server/estimate/vertices/vertex_method.h"

namespace qbound {

// Cho's sections 3 and 4. Interpolating at a next state is the same as moving to the vertices
// around it by chance, with their weights (his theorem 4.1). So this tallies that finite process,
// and solves it as any other table.
class VertexValueIteration final : public VertexMethod {
 public:
  using VertexMethod::VertexMethod;

  bool Work() override;
  size_t memory_bytes() const override;

 private:
  void Learn(uint64_t pair, const Transition& transition) override;
  void SaveValues(ArchiveWriter& archive) const override;
  bool LoadValues(ArchiveReader& archive) override;
  Task Solve();

  std::map<std::pair<uint64_t, uint64_t>, Tally> tallies_;  // by `from` and `to`
  std::optional<Task> task_;
};

}  // namespace qbound
