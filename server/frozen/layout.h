// A store's axes as its user sees them, and the way from the user's numbers to coordinates.
#pragma once

#include "server/frozen/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// Wrapping a larger angle would lose more than the bounds allow for rounding.
static const double kQbMostTurns = 1e6;

struct QbDimension {
  double lo;  // the range, which only a periodic state axis needs
  double hi;
  double envelope[2];    // where a state should stay
  const double* values;  // of a discrete axis, ascending; its coordinates are their indices
  int count;             // of the values; 0 on any other axis
  int periodic;
  int previous;  // the index, in the state and then the action, whose last value this holds; or -1
};

struct QbLayout {
  int states;  // with those that hold past values, which come last
  int parameters;
  int actions;
  const struct QbDimension* state;
  const struct QbDimension* parameter;
  const struct QbDimension* action;
};

// Whether the counts are within the limits, and the axes of the past come last, each after the
// state axis that it follows. All else in this folder requires it.
int QbLayoutIsSound(const struct QbLayout* layout);

// to - from, the short way round on a periodic axis.
double QbDifference(const struct QbDimension* axis, double to, double from);

// The same angle within the range of a periodic axis. On another axis, the number itself.
double QbIntoRange(const struct QbDimension* axis, double number);

// Of a discrete axis's value, or -1.
int QbIndexOf(const struct QbDimension* axis, double number);

// These return 0 for a number that the axis cannot take. A state may lie beyond its range; an
// action or a parameter may not, except by a plant's rounding.
int QbEncodeState(const struct QbDimension* axis, double number, double* coordinate);
int QbEncodeInRange(const struct QbDimension* axis, double number, double* coordinate);

double QbDecode(const struct QbDimension* axis, double coordinate);

#ifdef __cplusplus
}
#endif
