#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "server/estimate/estimate.h"
#include "server/estimate/vertices/fixed_mesh.h"
#include "server/space/learner.h"

namespace qbound {

// What a spec may say beyond its axes and its discount.
struct EstimatorOptions {
  std::vector<QbInstruction> reward;  // if declared; see QbModel::program
  uint64_t window = 0;                // the estimate follows the last so many transitions, or all
  std::optional<FixedMesh> mesh;
};

// One way of learning an estimate.
class Method : public Learner {
 public:
  // The last one that was completed. Never null, and the same object until there is a new one.
  virtual std::shared_ptr<const Estimate> estimate() const = 0;

  // How far the model missed recent next states before it learned from them, against how far they
  // moved.
  virtual std::optional<double> prediction_error() const { return std::nullopt; }

  virtual size_t memory_bytes() const = 0;

  // Whether the memory budget keeps the estimate coarser than the data would allow.
  virtual bool at_budget() const = 0;
};

// For exploring, and for when the values would diverge.
inline constexpr double kSafeDiscount = 0.99;
inline constexpr char kDivergence[] =
    "The values do not converge at this discount, so the estimate uses 0.99 for now.";

}  // namespace qbound
