// Arithmetic that a user wrote, such as a reward, as a program for a stack machine.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { kQbMaxStack = 32 };

// Grouped by how many numbers they take from the stack. Each leaves one.
enum {
  kQbPushNumber,
  kQbPushInput,

  kQbNegate,
  kQbAbsolute,
  kQbSign,
  kQbSquareRoot,
  kQbExponential,
  kQbLogarithm,
  kQbSin,
  kQbCos,
  kQbTanh,
  kQbWrapAngle,

  kQbAdd,
  kQbSubtract,
  kQbMultiply,
  kQbDivide,
  kQbPower,
  kQbLeast,
  kQbMost,
  kQbBelow,
  kQbAtMost,
  kQbAbove,
  kQbAtLeast,
  kQbEqual,
  kQbUnequal,
  kQbBoth,
  kQbEither,

  kQbSelect,
  kQbCodes
};

struct QbInstruction {
  int32_t code;
  int32_t input;  // of kQbPushInput
  double number;  // of kQbPushNumber
};

// Whether a program stays within the stack and the inputs, and leaves one number.
int QbProgramIsSound(const struct QbInstruction* program, int length, int inputs);

// NaN or infinite where the arithmetic is undefined.
double QbCompute(const struct QbInstruction* program, int length, const double* inputs);

#ifdef __cplusplus
}
#endif
