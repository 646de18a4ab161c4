#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "server/estimate/method.h"
#include "server/estimate/planner.h"
#include "server/estimate/schedule.h"
#include "server/estimate/working_set.h"

namespace qbound {

// Keeps a working set of the log, and now and then plans afresh from it on a finer mesh.
class MeshMethod : public Method {
 public:
  MeshMethod(Space space, double discount, size_t memory_budget_bytes, EstimatorOptions options);

  void Add(std::span<const Transition> transitions) override;
  bool Work() override;
  // A plan that is under way is not saved, and starts again after Load.
  void Save(ArchiveWriter& archive) const override;
  bool Load(ArchiveReader& archive) override;

  std::shared_ptr<const Estimate> estimate() const override { return estimate_; }
  std::optional<double> prediction_error() const override { return schedule_.prediction_error(); }
  size_t memory_bytes() const override;
  bool at_budget() const override { return WantedMoves() > AffordableMoves(); }

 private:
  double WantedMoves() const;
  double AffordableMoves() const;

  Space space_;
  double discount_;
  size_t budget_;
  EstimatorOptions options_;
  WorkingSet working_set_;
  Schedule schedule_;
  std::unique_ptr<Planner> planner_;
  uint64_t planning_ = 0;  // the transitions behind `planner_`
  std::shared_ptr<const Estimate> estimate_;
};

}  // namespace qbound
