#pragma once

#include <memory>
#include <mutex>

#include "qbound/v1/store.pb.h"
#include "server/bounds/bounds.h"
#include "server/bounds/width.h"
#include "server/estimate/estimate.h"
#include "server/store/spec/syllabus.h"

namespace qbound {

// Published bounds, with the figures that status shows of them worked out once, when first asked.
class Certificate {
 public:
  struct Widths {
    double average;
    double noise;
  };

  explicit Certificate(std::shared_ptr<const Bounds> bounds) : bounds_(std::move(bounds)) {}

  const Bounds& bounds() const { return *bounds_; }

  const Widths& widths() const {
    std::call_once(measured_, [this] {
      widths_ = {MeanWidth(*bounds_, std::nullopt), bounds_->NoiseWidth()};
    });
    return widths_;
  }

 private:
  std::shared_ptr<const Bounds> bounds_;
  mutable std::once_flag measured_;
  mutable Widths widths_{};
};

// All that a query reads. It never changes, and its parts belong to one syllabus.
struct View {
  struct Usage {
    size_t bytes = 0;  // with room for the copies that budget.h lists
    bool at_budget = false;
  };

  std::shared_ptr<const Syllabus> syllabus;
  std::shared_ptr<const Certificate> certificate;  // unless nothing was declared, or it is refuted
  std::shared_ptr<const v1::Refutation> refutation;  // if it is
  std::shared_ptr<const Estimate> estimate;
  std::string version;  // the id of the estimate and the syllabus; empty while the estimate is
  int64_t claims = 0;   // the syllabus's
  std::optional<double> prediction_error;
  Usage prover;
  Usage estimator;

  const Space& space() const { return syllabus->space(); }
  const Bounds* bounds() const { return certificate ? &certificate->bounds() : nullptr; }

  v1::Guarantee guarantee() const {
    if (refutation) return v1::GUARANTEE_REFUTED;
    return certificate ? v1::GUARANTEE_CERTIFIED : v1::GUARANTEE_NONE;
  }
};

}  // namespace qbound
