// What a smaller policy loses, as the full one judges it.
#pragma once

#include <array>
#include <vector>

#include "server/frozen/policy.h"

namespace qbound::exported {

// In a frozen policy's coordinates: the state, the parameters and room for the action.
using Start = std::array<double, kQbMaxAxes>;

// Up to so many, spread over where the policy's data lie. They are the same each time.
std::vector<Start> CoveredStates(const QbPolicy& policy, int count);

struct Comparison {
  // Between the two actions, as a share of the range, on the axis where that is largest.
  double mean_difference = 0;
  double largest_difference = 0;
  // Means over the starts, of a simulation on the full policy's model.
  double full_return = 0;
  double small_return = 0;
};

// The full policy has a model, and the small one its axes.
Comparison Compare(const QbPolicy& full, const QbPolicy& small, const std::vector<Start>& starts);

}  // namespace qbound::exported
