#pragma once

#include <nlohmann/json.hpp>

#include "server/store/queries/answers.h"

// Cuts through what a store has learned. Their figures are those that Evaluate and Act give. Axes
// are numbered as in a query's Point, and a discrete one is addressed by the index of its value.

namespace qbound {

struct Plane {
  std::array<int, 2> axes{};
  std::array<Interval, 2> window;
  Point at{};     // on the other axes
  int cells = 0;  // along each axis, at most
};

// Grids of the bounds, the estimate, the action and the coverage, row by row, with the blocks and
// the mesh's knots. The values are of Q* if an action is one of the plane's axes, or else of V*.
// The grid is made coarser if it would take long.
absl::StatusOr<nlohmann::json> Slice(const Served& served, const Plane& plane,
                                     const Cancelled& cancelled);

// The action for the state and parameters of `at`, and the values along each action axis through
// it.
absl::StatusOr<nlohmann::json> Band(const Served& served, const Point& at,
                                    const Cancelled& cancelled);

inline int QueryAxes(const Space& space) { return space.size() + std::ssize(space.parameters); }

}  // namespace qbound
