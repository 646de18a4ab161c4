#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "server/estimate/draft.h"
#include "server/estimate/estimate.h"
#include "server/estimate/vertices/fixed_mesh.h"

namespace qbound {

// The vertices of a fixed mesh, and the actions tried at each. A pair of the two has the key
// vertex × actions() + action, as in a frozen table. Every axis has a finite range.
class Lattice {
 public:
  Lattice(Space space, const FixedMesh& mesh);

  const Space& space() const { return space_; }
  const FixedMesh& mesh() const { return mesh_; }
  uint64_t actions() const { return actions_; }
  uint64_t pairs() const { return pairs_; }

  Point PointOf(uint64_t pair) const;

  // The nearest pair. Nothing if the point is not at it, and the learner needs it to be.
  std::optional<uint64_t> PairOf(const Point& point) const;

  // Visits the vertices that the value at `state` is interpolated from, with their weights.
  void Spread(const Point& state, absl::FunctionRef<void(int, double)> visit) const;

  // The policy that interpolates these values of pairs, which are in the order of their keys.
  // It explores by trying the pairs that are missing.
  std::shared_ptr<const Estimate> Freeze(std::vector<QbEntry> entries, double unknown_value,
                                         std::string problem) const;

 private:
  bool Wraps(int axis) const { return axis < space_.states && space_.axes[axis].periodic(); }
  int Cells(int axis) const { return std::max(1, mesh_.vertices[axis] - (Wraps(axis) ? 0 : 1)); }
  double Coordinate(int axis, int knot) const;

  Space space_;
  FixedMesh mesh_;
  Draft frame_;  // without values
  uint64_t actions_ = 1;
  uint64_t pairs_ = 1;
};

}  // namespace qbound
