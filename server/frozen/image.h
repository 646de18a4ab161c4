// A frozen policy as one run of little-endian bytes, to be stored or sent.
#pragma once

#include <stddef.h>

#include "server/frozen/policy.h"

#ifdef __cplusplus
extern "C" {
#endif

// The arrays that follow the header, in their order. Each is padded to a multiple of 8 bytes.
enum {
  kQbSettingsArray,
  kQbAxisArray,
  kQbOutputArray,
  kQbFactorArray,
  kQbTermArray,
  kQbNodeArray,
  kQbRulerArray,
  kQbKnotArray,
  kQbValueArray,
  kQbCoverageArray,
  kQbEntryArray,
  kQbProgramArray,
  kQbLabelArray,
  kQbShiftArray,
  kQbArrays
};

enum { kQbImageVersion = 3 };

struct QbImageHeader {
  int32_t version;
  int32_t states;
  int32_t actions;
  int32_t parameters;
  int32_t counts[kQbArrays];  // of elements
};

// Points `policy` into an image, which must be aligned to 8 bytes and outlive it. Returns 0 unless
// every count and index in the image is sound, so the bytes need not be trusted.
int QbOpen(const void* image, size_t size, struct QbPolicy* policy);

#ifdef __cplusplus
}
#endif
