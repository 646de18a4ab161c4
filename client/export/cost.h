// What an exported policy asks of a device.
#pragma once

#include <cstdint>

#include "client/frozen_policy.h"
#include "server/frozen/image.h"

namespace qbound::exported {

struct Cost {
  uint64_t table_bytes = 0;  // constant data, without the code
  uint64_t stack_bytes = 0;  // at most, under GCC and Clang for x86-64
  // Additions, multiplications, divisions, comparisons and conversions of floating-point numbers:
  // no call takes more, whatever its input.
  uint64_t operations = 0;
};

Cost CostOf(const client::FrozenPolicy& policy);

// The part of table_bytes that is not the image.
uint64_t LayoutBytes(const QbLayout& layout);

// The length of one of an image's arrays, such as kQbTermArray.
int CountOf(const client::FrozenPolicy& policy, int array);

}  // namespace qbound::exported
