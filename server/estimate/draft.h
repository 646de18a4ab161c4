#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/frozen/policy.h"

namespace qbound {

// The arrays of a frozen policy while it is being made. server/frozen says what each one means.
struct Draft {
  int states = 0;
  int parameters = 0;
  QbSettings settings{.discount = 1, .reward_scale = 1, .levels = {1, 1, 1}, .depth = 1};
  std::vector<QbAxis> axes;
  std::vector<QbOutput> outputs;
  std::vector<QbFactor> factors;
  std::vector<QbTerm> terms;
  std::vector<QbNode> nodes;
  std::vector<QbRuler> rulers;
  std::vector<double> knots;
  std::vector<float> values;
  std::vector<float> coverage;
  std::vector<QbEntry> entries;
  std::vector<QbInstruction> program;
  std::vector<double> labels;
  std::vector<QbShift> shifts;

  int size() const { return static_cast<int>(axes.size()); }
  int actions() const { return size() - states; }
  bool IsParameter(int axis) const { return states - parameters <= axis && axis < states; }

  // Valid until an array is resized.
  QbPolicy view() const;

  // The image that QbOpen reads.
  std::vector<uint8_t> Pack() const;

  // From an image that QbOpen has accepted.
  static Draft Unpack(std::span<const uint8_t> image);
};

}  // namespace qbound
