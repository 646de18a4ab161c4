#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "server/estimate/estimate.h"
#include "server/estimate/planner.h"
#include "server/estimate/working_set.h"
#include "server/space/learner.h"

namespace qbound {

// Learns a controller from transitions alone, with nothing to tune. See docs/estimate.md.
class Estimator : public Learner {
 public:
  Estimator(Space space, double discount, size_t memory_budget_bytes);

  void Add(std::span<const Transition> transitions) override;
  bool Work() override;
  void Save(ArchiveWriter& archive) const override;
  bool Load(ArchiveReader& archive) override;

  // The last estimate that was completed. Never null, and the same object until there is a new one.
  std::shared_ptr<const Estimate> Publish() { return estimate_; }

  size_t memory_bytes() const;

  // Whether the budget keeps the estimate coarser than the data would allow.
  bool at_budget() const;

 private:
  bool Due() const;
  double WantedMoves() const;
  double AffordableMoves() const;

  Space space_;
  double discount_;
  size_t budget_;
  WorkingSet working_set_;
  uint64_t added_ = 0;
  uint64_t planned_ = 0;   // transitions behind `estimate_`
  uint64_t planning_ = 0;  // and behind `planner_`
  std::unique_ptr<Planner> planner_;
  std::shared_ptr<const Estimate> estimate_;
};

}  // namespace qbound
