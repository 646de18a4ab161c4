#pragma once

#include <string>
#include <variant>
#include <vector>

#include "server/space/space.h"

namespace qbound {

// How bounds from value slopes are held (thesis chapter 12). It claims nothing about the plant.
struct Approximator {
  enum class Kind { kPyramids, kFixedBlocks, kFlatBlocks, kSlopedBlocks };

  Kind kind = Kind::kPyramids;
  std::array<int, kMaxAxes> sub_blocks{};  // the parts of a divided block, by axis
  bool one_pass = false;
};

struct ValueSlopes {
  Point slopes{};  // |∂Q*/∂x_i| ≤ slopes[i]
  Approximator approximator;
};

struct PlantSlopes {
  std::array<Box, kMaxStateAxes> next{};  // ∂s'_j/∂x_i ∈ next[j][i]
  Box reward{};                           // ∂r/∂x_i ∈ reward[i]
  Interval reward_range;
};

// All that a plant's owner states. With slopes, every axis has a finite range.
struct Declaration {
  Space space;
  double discount = 0;
  double reward_noise = 0;
  Interval value = kEverything;  // of Q*, everywhere; finite with value slopes or at discount 1
  std::variant<std::monostate, ValueSlopes, PlantSlopes> slopes;
};

// Transitions that no plant under the declaration can have made.
struct Conflict {
  static constexpr int kReward = -1;

  std::string reason;
  std::vector<uint64_t> positions;
  int output = kReward;              // the state axis at fault, or the reward and value
  std::vector<Transition> evidence;  // enough to meet the conflict again
  std::vector<Transition> context;   // others, which help to tell the cause
};

}  // namespace qbound
