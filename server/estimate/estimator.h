#pragma once

#include <memory>
#include <span>

#include "server/estimate/estimate.h"
#include "server/estimate/method.h"
#include "server/space/learner.h"

namespace qbound {

// Learns a controller from transitions alone, with nothing to tune: by a table if every axis is
// discrete, and otherwise by a model and a mesh. See docs/architecture.md.
class Estimator : public Learner {
 public:
  Estimator(Space space, double discount, size_t memory_budget_bytes,
            EstimatorOptions options = {});

  void Add(std::span<const Transition> transitions) override { method_->Add(transitions); }
  bool Work() override { return method_->Work(); }
  void Save(ArchiveWriter& archive) const override { method_->Save(archive); }
  bool Load(ArchiveReader& archive) override { return method_->Load(archive); }

  // The last estimate that was completed. Never null, and the same object until there is a new one.
  std::shared_ptr<const Estimate> Publish() { return method_->estimate(); }

  std::optional<double> prediction_error() const { return method_->prediction_error(); }

  size_t memory_bytes() const { return method_->memory_bytes(); }

  // Whether the budget keeps the estimate coarser than the data would allow.
  bool at_budget() const { return method_->at_budget(); }

 private:
  std::unique_ptr<Method> method_;
};

}  // namespace qbound
