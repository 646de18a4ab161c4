#pragma once

#include <memory_resource>
#include <optional>

#include "absl/container/flat_hash_map.h"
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
  Tally& TallyOf(std::pmr::vector<Tally>& tallies, uint64_t from, uint64_t to);
  std::pmr::vector<Tally>& TalliesOf(uint64_t pair) {
    return tallies_.try_emplace(pair, &memory_).first->second;
  }
  std::vector<std::span<const Tally>> InOrder() const;
  Task Solve();

  std::pmr::monotonic_buffer_resource memory_;  // freeing each pair's own would take long
  absl::flat_hash_map<uint64_t, std::pmr::vector<Tally>> tallies_;  // by pair
  size_t moves_ = 0;                                                // the tallies of all
  std::optional<Job> job_;
};

}  // namespace qbound
