#pragma once

#include <memory>

#include "server/estimate/estimate.h"
#include "server/space/learner.h"

namespace qbound {

// One way of learning an estimate.
class Method : public Learner {
 public:
  // The last one that was completed. Never null, and the same object until there is a new one.
  virtual std::shared_ptr<const Estimate> estimate() const = 0;

  virtual size_t memory_bytes() const = 0;

  // Whether the memory budget keeps the estimate coarser than the data would allow.
  virtual bool at_budget() const = 0;
};

// For exploring, and for when the values would diverge.
inline constexpr double kSafeDiscount = 0.99;
inline constexpr char kDivergence[] =
    "The values do not converge at this discount, so the estimate uses 0.99 for now.";

}  // namespace qbound
