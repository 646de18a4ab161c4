#pragma once

#include <deque>

#include "server/bounds/blocks/plane_tree.h"
#include "server/bounds/hole_finder.h"
#include "server/bounds/prover.h"

namespace qbound {

// Continuous interval Q-learning (thesis algorithm 1) on fixed, flat or sloped blocks. Each
// transition is used as it comes. With replay, passes over all samples follow until they gain
// little.
class BlockProver final : public Prover {
 public:
  BlockProver(const Declaration& declaration, size_t memory_budget);

  std::shared_ptr<const Bounds> Publish() const override;

 private:
  void Absorb(const Transition& step) override;
  void Revisit(int sample) override;
  bool Replay() override;
  void SaveTree(ArchiveWriter& archive) const override;
  bool LoadTree(ArchiveReader& archive) override;
  size_t tree_bytes() const override { return tree_.bytes() + waiting_.size() * sizeof(int); }

  bool MayWait();
  PlaneTree::Effect Use(const Transition& step, bool replayed);
  bool BeginPass();

  const bool one_pass_;
  PlaneTree tree_;
  std::shared_ptr<HoleFinder> holes_;
  std::deque<int> waiting_;  // samples that have come and are not yet used

  int passes_left_ = 0;
  int remaining_ = 0;                // samples left in this pass, newest first
  double width_before_ = kInfinity;  // this pass
};

}  // namespace qbound
