// A frozen policy: its actions, values and coverage. A point is the state and then the action, in
// the server's coordinates: a discrete axis is addressed by the index of its value. The reward's
// parameters are the last axes of the state.
#pragma once

#include "server/frozen/mesh.h"
#include "server/frozen/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// Linear feedback, which takes over near a set-point. With d = state - centre it applies
// action = centre + gain d wherever d' shape d < radius.
struct QbRegulator {
  double centre[kQbMaxAxes];
  double gain[kQbMaxActions][kQbMaxStates];
  double shape[kQbMaxStates][kQbMaxStates];
  double radius;
};

// The parameters move the regulator's centre. Each has so many shifts of it, evenly spaced over its
// range. These are interpolated, and summed over the parameters.
enum { kQbShifts = 9 };

struct QbShift {
  double by[kQbMaxAxes];
};

struct QbSettings {
  double discount;
  double reward_scale;            // the user's reward for 1 of the model's
  double outside_cost;            // of a unit of distance beyond the mesh
  double unknown_value;           // of what a table does not hold
  int64_t levels[kQbMaxActions];  // tried on each action axis before the best is refined

  int32_t depth;          // periods of look-ahead; after the first it takes the best of the levels
  int32_t interpolation;  // of a table on a mesh
  struct QbRegulator regulator;
};

// What is known of one state and action where all axes are discrete.
struct QbEntry {
  uint64_t key;  // the point's indices as digits, the first axis highest
  double value;
};

// Either a model with values on a mesh or, if `values` is null, a table in the order of its keys.
// A table with a mesh has the indices of a vertex and of the action's levels as the key's digits.
struct QbPolicy {
  const struct QbSettings* settings;
  struct QbModel model;
  struct QbMesh mesh;
  const float* values;
  const float* coverage;
  const struct QbEntry* entries;
  int entry_count;
  const struct QbShift* shifts;
};

// The actions to choose from.
struct QbLimits {
  double lo[kQbMaxActions];
  double hi[kQbMaxActions];
  // May be null. It is ignored if no action that the search tries passes it.
  int (*allowed)(const void* context, const double* point);
  const void* context;
};

// Fills in the action of `point`. Null limits allow every action.
void QbAct(const struct QbPolicy* policy, const struct QbLimits* limits, double* point);

// Q(s, a) = r + discount V(s'), by the model's look-ahead.
double QbActionValue(const struct QbPolicy* policy, const double* point);

// V(s) = max Q(s, a).
double QbStateValue(const struct QbPolicy* policy, const double* state);

// From 0, far from all data, to 1.
double QbCoverage(const struct QbPolicy* policy, const double* state);

// The rest is in unit coordinates, for the learner that makes the policy.

// The number of combinations of the settings' levels, and one of them.
int QbGridSize(const struct QbPolicy* policy);
void QbGridAction(const struct QbPolicy* policy, int index, double* point);

// The regulator's centre under the state's parameters.
void QbSetPoint(const struct QbPolicy* policy, const double* state, double* centre);

// d' shape d.
double QbRegulatorDistance(const struct QbPolicy* policy, const double* state);

void QbActInUnits(const struct QbPolicy* policy, double* point);

// The path's reward plus the value of where it has got to.
double QbPathValue(const struct QbPolicy* policy, const struct QbPath* path);

#ifdef __cplusplus
}
#endif
