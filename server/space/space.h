#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "server/space/axis.h"

namespace qbound {

inline constexpr int kMaxStateAxes = 8;
inline constexpr int kMaxActionAxes = 3;
inline constexpr int kMaxAxes = kMaxStateAxes + kMaxActionAxes;

// Encoded coordinates: the state's, the action's, then in a query the parameters'. A state alone
// leaves the action unused.
using Point = std::array<double, kMaxAxes>;
using Box = std::array<Interval, kMaxAxes>;

// The axes of a store: `states` state axes, then the action axes.
struct Space {
  std::vector<Axis> axes;
  int states = 0;
  std::vector<Axis> parameters;  // of the reward; with the states at most kMaxStateAxes

  int size() const { return static_cast<int>(axes.size()); }
  int actions() const { return size() - states; }

  Box box() const {
    Box whole{};
    for (int i = 0; i < size(); ++i) whole[i] = axes[i].range;
    return whole;
  }
};

// One step of the plant, validated and encoded. Every number is finite and the action is within
// its range; either state may lie beyond the box.
struct Transition {
  // A declaration speaks of real steps of one period. No other can prove or refute anything.
  bool BearsOnBounds() const { return periods == 1 && !inexact; }

  Point from{};  // state and action
  Point to{};    // next state
  double reward = 0;
  double periods = 1;  // how long it took, in the store's periods
  bool terminated = false;
  bool inexact = false;   // its numbers are not those of one real step
  uint64_t position = 0;  // in the log, from 0
};

}  // namespace qbound
