#pragma once

#include <optional>

#include "server/bounds/bounds.h"

namespace qbound {

// The mean width of Q* over the box, or of V* over `starts`, within 1%.
double MeanWidth(const Bounds& bounds, const std::optional<Box>& starts);

// Transitions that a wanted mean width will take. None of these is a guarantee.
struct Forecast {
  double width = 0;                       // now
  std::optional<double> more;             // extrapolated from now
  std::optional<double> thesis_bound;     // in total, by (11-2-22)
  std::optional<double> thesis_estimate;  // in total, by (11-2-27)
};

Forecast ForecastWidth(const Bounds& bounds, const std::optional<Box>& starts, double wanted);

}  // namespace qbound
