#pragma once

#include <array>

#include "server/frozen/mesh.h"
#include "server/space/space.h"

namespace qbound {

// One of the learners of Cho's paper, which keep values at the vertices of an even mesh.
struct FixedMesh {
  enum class Learner { kValueIteration, kQLearning, kNearestQLearning };

  std::array<int, kMaxAxes> vertices{};  // by axis; a discrete one has its values
  Learner learner = Learner::kValueIteration;
  int interpolation = kQbBarycentric;
  double step_size = 0.5;
};

}  // namespace qbound
