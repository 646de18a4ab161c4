// One step of a learned plant. Like all of this folder it is both C99 and C++, calls no library,
// allocates nothing and only reads its arrays, so any number of threads may share them.
#pragma once

#include <stdint.h>

#include "server/frozen/program.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  kQbMaxStates = 8,
  kQbMaxActions = 3,
  kQbMaxAxes = kQbMaxStates + kQbMaxActions,
  kQbMaxInputs = kQbMaxAxes + kQbMaxStates,  // the state, the action, then the next state
  kQbMaxFactors = 384,
  kQbTermFactors = 4
};

// The model and the mesh work in unit coordinates z = (x - centre) / scale, in which the part of an
// axis that was learned is [-1, 1].
struct QbAxis {
  double centre;
  double scale;
  double step;           // between the values of a discrete axis; 0 on any other
  double clip[2];        // the next state lies within these
  double stop_value[2];  // reaching clip[i] sets axis stop_axis[i] to this, as a wall stops a cart
  int32_t stop_axis[2];  // or -1
  int32_t periodic;
  int32_t previous;     // the axis whose last value this one holds, or -1
  int64_t first_label;  // of a discrete axis, if the model has labels
};

// With u = (input - knot) * rate: u, u^2, u^3, max(u, 0), [u > 0], max(1 - |u|, 0), sin(pi u).
enum { kQbLine, kQbSquare, kQbCube, kQbHinge, kQbJump, kQbHat, kQbWave, kQbKinds };

struct QbFactor {
  int32_t kind;
  int32_t input;
  double knot;
  double rate;
};

// A weighted product of factors. They are numbered from 1; 0 stands for the constant 1.
struct QbTerm {
  double weight;
  uint16_t factors[kQbTermFactors];
};

// A node of a regression tree. An inner one leads to the next node if its input is at most `value`.
struct QbNode {
  double value;
  int32_t input;  // -1 in a leaf, whose answer is `value`
  int32_t above;  // the node to go to otherwise
};

// One predicted number: a sum of terms plus the answer of a tree, kept within [lo, hi].
struct QbOutput {
  double lo;
  double hi;
  double error;     // the root mean square of what it missed in the data
  int32_t factors;  // it uses none beyond the first so many
  int32_t first_term;
  int32_t end_term;
  int32_t root;
};

// The outputs are the change of each state axis and then these, which may read the next state.
enum { kQbReward, kQbEnding, kQbFinalReward, kQbOtherOutputs };

struct QbModel {
  int states;  // with the parameters
  int actions;
  const struct QbAxis* axes;
  const struct QbOutput* outputs;
  const struct QbFactor* factors;
  const struct QbTerm* terms;
  const struct QbNode* nodes;
  int parameters;  // so many of the last state axes are numbers in the reward, which never move
  // Null, or the reward in place of its two outputs. Its inputs are every axis, the next state
  // without the parameters, and whether the episode ends, all in the user's numbers.
  const struct QbInstruction* program;
  int program_length;
  const double* labels;  // with a program: the values of the discrete axes
};

// A simulated stretch of an episode. It starts with a reward of 0 and a weight of 1.
struct QbPath {
  double at[kQbMaxAxes];  // the state reached, and the action to take there
  double reward;          // discounted, so far
  double weight;          // of what follows: the discount times the chance that it goes on
};

// Takes NaN to `lo`.
static inline double QbClamp(double x, double lo, double hi) {
  const double raised = x > lo ? x : lo;
  return raised < hi ? raised : hi;
}

static inline double QbAbs(double x) { return x > -x ? x : -x; }

// The nearest integer, up to 1e18 in size.
static inline double QbRound(double x) {
  const int64_t whole = QbClamp(x + (x < 0 ? -0.5 : 0.5), -1e18, 1e18);
  return whole;
}

// The same angle within [-1, 1].
static inline double QbWrap(double z) { return QbAbs(z) <= 1 ? z : z - 2 * QbRound(0.5 * z); }

double QbToUnit(const struct QbAxis* axis, double x);
double QbFromUnit(const struct QbAxis* axis, double z);

double QbFactorAt(const struct QbFactor* factor, double input);
double QbTreeAt(const struct QbNode* nodes, int root, const double* inputs);

// What the model's program gives for a step.
double QbDeclaredReward(const struct QbModel* model, const double* from, const double* to,
                        double ends);

// Extends the path by one period under its action.
void QbStep(const struct QbModel* model, double discount, struct QbPath* path);

#ifdef __cplusplus
}
#endif
