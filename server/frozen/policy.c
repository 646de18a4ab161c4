#include "server/frozen/policy.h"

#include <float.h>

// The number of values of a discrete axis.
static int64_t QbCount(const struct QbAxis* axis) { return QbFromUnit(axis, 1) + 1; }

// The nearest coordinate that the axis has.
static double QbSnap(const struct QbAxis* axis, double z) {
  return axis->step > 0 ? QbRound(QbClamp((z + 1) / axis->step, 0, 1e15)) * axis->step - 1 : z;
}

static uint64_t QbKey(const struct QbModel* model, const double* point) {
  uint64_t key = 0;
  for (int i = 0; i < model->states + model->actions; ++i) {
    const uint64_t digit = QbFromUnit(&model->axes[i], QbClamp(point[i], -1, 1));
    key = key * QbCount(&model->axes[i]) + digit;
  }
  return key;
}

// The first entry whose key is at least `key`.
static int QbFindEntry(const struct QbPolicy* policy, uint64_t key) {
  int lo = 0;
  for (int hi = policy->entry_count; lo < hi;) {
    const int middle = lo + (hi - lo) / 2;
    if (policy->entries[middle].key < key) {
      lo = middle + 1;
    } else {
      hi = middle;
    }
  }
  return lo;
}

// A sum over the vertices around a state, of a table on a mesh.
struct QbBlend {
  const struct QbPolicy* policy;
  int first_action;
  int actions;   // that count, from the first
  double value;  // of the best of them
  double held;   // the share of them that the table holds
};

static void QbBlendVertex(void* context, int32_t vertex, double weight) {
  struct QbBlend* blend = (struct QbBlend*)context;
  const struct QbPolicy* policy = blend->policy;
  const uint64_t key = (uint64_t)vertex * QbGridSize(policy) + blend->first_action;
  const int first = QbFindEntry(policy, key);
  const int end = QbFindEntry(policy, key + blend->actions);
  double best = end - first < blend->actions ? policy->settings->unknown_value : -DBL_MAX;
  for (int at = first; at < end; ++at) best = QbClamp(policy->entries[at].value, best, DBL_MAX);
  blend->value += weight * best;
  blend->held += weight * (end - first) / blend->actions;
}

// For the level nearest to the point's action, or else for all actions (Cho's equation 4).
static struct QbBlend QbBlendAt(const struct QbPolicy* policy, const double* point,
                                int has_action) {
  struct QbBlend blend = {policy, 0, has_action ? 1 : QbGridSize(policy), 0, 0};
  for (int a = 0; has_action && a < policy->model.actions; ++a) {
    const int levels = policy->settings->levels[a];
    const double z = QbClamp(point[policy->model.states + a], -1, 1);
    blend.first_action = blend.first_action * levels + QbRound((z + 1) / 2 * (levels - 1));
  }
  QbSpread(&policy->mesh, policy->settings->interpolation, point, QbBlendVertex, &blend);
  return blend;
}

double QbPathValue(const struct QbPolicy* policy, const struct QbPath* path) {
  struct QbSimplex simplex;
  QbLocate(&policy->mesh, path->at, &simplex);
  const double value = QbInterpolate(&policy->mesh, &simplex, policy->values);
  return path->reward + path->weight * (value - policy->settings->outside_cost * simplex.outside);
}

// Extends a path by the level that looks best one period ahead, and returns its value.
static double QbStepGreedily(const struct QbPolicy* policy, struct QbPath* path) {
  const struct QbPath start = *path;
  double best = -DBL_MAX;
  for (int index = 0; index < QbGridSize(policy); ++index) {
    struct QbPath trial = start;
    QbGridAction(policy, index, trial.at);
    QbStep(&policy->model, policy->settings->discount, &trial);
    const double value = QbPathValue(policy, &trial);
    if (value > best) {
      best = value;
      *path = trial;
    }
  }
  return best;
}

// Q(s, a).
static double QbLookAhead(const struct QbPolicy* policy, const double* point) {
  if (!policy->values) {
    if (policy->mesh.rulers) return QbBlendAt(policy, point, 1).value;
    const uint64_t key = QbKey(&policy->model, point);
    const int at = QbFindEntry(policy, key);
    const int known = at < policy->entry_count && policy->entries[at].key == key;
    return known ? policy->entries[at].value : policy->settings->unknown_value;
  }
  struct QbPath path = {{0}, 0, 1};
  for (int i = 0; i < kQbMaxAxes; ++i) path.at[i] = point[i];
  QbStep(&policy->model, policy->settings->discount, &path);
  double value = QbPathValue(policy, &path);
  for (int k = 1; k < policy->settings->depth && path.weight > 0; ++k) {
    value = QbStepGreedily(policy, &path);
  }
  return value;
}

// A search for the best action at one state.
struct QbSearch {
  const struct QbPolicy* policy;
  const struct QbLimits* filter;  // may be null
  double lo[kQbMaxActions];
  double hi[kQbMaxActions];
  double best[kQbMaxAxes];
  double value;               // of `best`; -DBL_MAX until an action has passed the filter
  double answer[kQbMaxAxes];  // the caller's state and an action, in the server's coordinates
};

static void QbBegin(const struct QbPolicy* policy, struct QbSearch* search) {
  search->policy = policy;
  search->filter = 0;
  search->value = -DBL_MAX;
  for (int i = 0; i < kQbMaxAxes; ++i) search->best[i] = search->answer[i] = 0;
  for (int a = 0; a < kQbMaxActions; ++a) {
    search->lo[a] = -1;
    search->hi[a] = 1;
  }
}

static void QbAnswer(const struct QbModel* model, const struct QbLimits* limits,
                     const double* point, double* answer) {
  for (int a = 0; a < model->actions; ++a) {
    const int i = model->states + a;
    answer[i] = QbFromUnit(&model->axes[i], point[i]);
    if (!limits) continue;
    answer[i] = QbClamp(answer[i], limits->lo[a], limits->hi[a]);
  }
}

static int QbPasses(struct QbSearch* search, const double* point) {
  if (!search->filter) return 1;
  QbAnswer(&search->policy->model, search->filter, point, search->answer);
  return search->filter->allowed(search->filter->context, search->answer);
}

// Returns the point's value, and keeps the point if it is the best so far.
static double QbTry(struct QbSearch* search, const double* point) {
  const double value = QbLookAhead(search->policy, point);
  if (value > search->value && QbPasses(search, point)) {
    search->value = value;
    for (int i = 0; i < kQbMaxAxes; ++i) search->best[i] = point[i];
  }
  return value;
}

// Tries the best point with another coordinate on one axis.
static double QbTryAlong(struct QbSearch* search, int axis, double z) {
  double point[kQbMaxAxes];
  for (int i = 0; i < kQbMaxAxes; ++i) point[i] = search->best[i];
  const struct QbAxis* along = &search->policy->model.axes[axis];
  point[axis] = along->periodic ? QbWrap(z) : QbSnap(along, z);
  return QbTry(search, point);
}

// The levels are counted from the middle one, so that it wins a tie.
static double QbLevel(double lo, double hi, int index, int levels) {
  if (levels == 1) return 0.5 * (lo + hi);
  return lo + (hi - lo) * ((index + levels / 2) % levels) / (levels - 1);
}

static void QbCombine(const struct QbModel* model, const int64_t* levels, const double* lo,
                      const double* hi, int index, double* point) {
  for (int a = 0; a < model->actions; ++a) {
    const int i = model->states + a;
    point[i] = QbSnap(&model->axes[i], QbLevel(lo[a], hi[a], index % levels[a], levels[a]));
    index /= levels[a];
  }
}

int QbGridSize(const struct QbPolicy* policy) {
  int size = 1;
  for (int a = 0; a < policy->model.actions; ++a) size *= policy->settings->levels[a];
  return size;
}

void QbGridAction(const struct QbPolicy* policy, int index, double* point) {
  static const double lo[kQbMaxActions] = {-1, -1, -1};
  static const double hi[kQbMaxActions] = {1, 1, 1};
  QbCombine(&policy->model, policy->settings->levels, lo, hi, index, point);
}

// Narrows in on the best coordinate of one axis, between the levels on either side of it.
static void QbRefine(struct QbSearch* search, int a, int levels) {
  const int i = search->policy->model.states + a;
  const struct QbAxis* axis = &search->policy->model.axes[i];
  double lo = search->lo[a];
  double hi = search->hi[a];
  if (axis->step > 0) {  // its values need have no order, so all are tried
    const int count = QbClamp(QbRound((hi - lo) / axis->step) + 1, 1, 4096);
    for (int k = 0; count > levels && k < count; ++k) {
      QbTryAlong(search, i, QbLevel(lo, hi, k, count));
    }
    return;
  }
  double reach = (hi - lo) / (levels > 1 ? levels - 1 : 1);
  if (axis->periodic && hi - lo > 2 - 1e-9) {  // a whole turn, so the best may lie over the seam
    lo = -2;
    hi = 2;
  }
  for (int round = 0; round < 2 && reach > 0; ++round) {
    reach *= round == 0 ? 0.5 : 0.25;
    const double from = search->best[i];
    const double value = search->value;
    const double middle = QbClamp(from, lo + reach, hi - reach);
    const double left = middle - reach == from ? value : QbTryAlong(search, i, middle - reach);
    const double right = middle + reach == from ? value : QbTryAlong(search, i, middle + reach);
    const double centre = middle == from ? value : QbTryAlong(search, i, middle);
    const double bend = 2 * centre - left - right;
    if (!(bend > 0)) continue;
    const double peak = middle + 0.5 * reach * (right - left) / bend;  // of the parabola
    if (peak > lo && peak < hi) QbTryAlong(search, i, peak);
  }
}

static void QbMaximise(struct QbSearch* search, const int64_t* levels) {
  const struct QbModel* model = &search->policy->model;
  double point[kQbMaxAxes];
  int size = 1;
  for (int a = 0; a < model->actions; ++a) size *= levels[a];
  for (int i = 0; i < kQbMaxAxes; ++i) point[i] = search->best[i];
  for (int index = 0; index < size; ++index) {
    QbCombine(model, levels, search->lo, search->hi, index, point);
    QbTry(search, point);
  }
  for (int a = 0; a < model->actions; ++a) QbRefine(search, a, levels[a]);
}

void QbSetPoint(const struct QbPolicy* policy, const double* state, double* centre) {
  const struct QbModel* model = &policy->model;
  for (int i = 0; i < kQbMaxAxes; ++i) centre[i] = policy->settings->regulator.centre[i];
  for (int64_t k = 0; k < model->parameters; ++k) {
    const double z = QbClamp(state[model->states - model->parameters + k], -1, 1);
    const double at = (z + 1) / 2 * (kQbShifts - 1);
    const int cell = QbClamp(at, 0, kQbShifts - 2);
    const struct QbShift* shift = &policy->shifts[k * kQbShifts + cell];
    for (int i = 0; i < model->states + model->actions; ++i) {
      centre[i] += shift[0].by[i] + (at - cell) * (shift[1].by[i] - shift[0].by[i]);
    }
  }
}

static void QbOffset(const struct QbPolicy* policy, const double* state, double* centre,
                     double* offset) {
  QbSetPoint(policy, state, centre);
  for (int i = 0; i < policy->model.states; ++i) {
    offset[i] = state[i] - centre[i];
    if (policy->model.axes[i].periodic) offset[i] = QbWrap(QbClamp(offset[i], -1e9, 1e9));
  }
}

double QbRegulatorDistance(const struct QbPolicy* policy, const double* state) {
  double offset[kQbMaxStates];
  double centre[kQbMaxAxes];
  double sum = 0;
  QbOffset(policy, state, centre, offset);
  for (int i = 0; i < policy->model.states; ++i) {
    double row = 0;
    for (int j = 0; j < policy->model.states; ++j) {
      row += policy->settings->regulator.shape[i][j] * offset[j];
    }
    sum += offset[i] * row;
  }
  return sum;
}

static void QbChoose(struct QbSearch* search) {
  const struct QbPolicy* policy = search->policy;
  const struct QbRegulator* regulator = &policy->settings->regulator;
  if (!(regulator->radius > 0 && QbRegulatorDistance(policy, search->best) < regulator->radius)) {
    QbMaximise(search, policy->settings->levels);
    return;
  }
  double offset[kQbMaxStates];
  double centre[kQbMaxAxes];
  QbOffset(policy, search->best, centre, offset);
  for (int a = 0; a < policy->model.actions; ++a) {
    const int i = policy->model.states + a;
    double z = centre[i];
    for (int j = 0; j < policy->model.states; ++j) z += regulator->gain[a][j] * offset[j];
    search->best[i] = QbSnap(&policy->model.axes[i], QbClamp(z, search->lo[a], search->hi[a]));
  }
}

void QbActInUnits(const struct QbPolicy* policy, double* point) {
  const int states = policy->model.states;
  struct QbSearch search;
  QbBegin(policy, &search);
  for (int i = 0; i < states; ++i) search.best[i] = point[i];
  QbChoose(&search);
  for (int i = states; i < states + policy->model.actions; ++i) point[i] = search.best[i];
}

static void QbToUnits(const struct QbModel* model, const double* point, int axes, double* units) {
  for (int i = 0; i < axes; ++i) units[i] = QbToUnit(&model->axes[i], point[i]);
}

// Searches again among the actions that pass the filter, on a finer grid as they may be few.
static void QbFilter(struct QbSearch* search, const struct QbLimits* limits) {
  const struct QbModel* model = &search->policy->model;
  const int most = model->actions == 1 ? 33 : (model->actions == 2 ? 9 : 5);
  int64_t levels[kQbMaxActions];
  search->filter = limits;
  if (QbPasses(search, search->best)) return;
  for (int a = 0; a < model->actions; ++a) {
    const struct QbAxis* axis = &model->axes[model->states + a];
    levels[a] = axis->step > 0 && QbCount(axis) < most ? QbCount(axis) : most;
    if (levels[a] < search->policy->settings->levels[a]) {
      levels[a] = search->policy->settings->levels[a];
    }
  }
  search->value = -DBL_MAX;
  QbMaximise(search, levels);
}

void QbAct(const struct QbPolicy* policy, const struct QbLimits* limits, double* point) {
  const struct QbModel* model = &policy->model;
  struct QbSearch search;
  QbBegin(policy, &search);
  QbToUnits(model, point, model->states, search.best);
  for (int i = 0; i < model->states; ++i) search.answer[i] = point[i];
  for (int a = 0; limits && a < model->actions; ++a) {
    const int i = model->states + a;
    struct QbAxis unwrapped = model->axes[i];
    unwrapped.periodic = 0;
    search.lo[a] = QbClamp(QbToUnit(&unwrapped, limits->lo[a]), -1, 1);
    search.hi[a] = QbClamp(QbToUnit(&unwrapped, limits->hi[a]), -1, 1);
  }
  QbChoose(&search);
  if (limits && limits->allowed) QbFilter(&search, limits);
  QbAnswer(model, limits, search.best, point);
}

static double QbUserValue(const struct QbPolicy* policy, double value) {
  return QbClamp(value * policy->settings->reward_scale, -DBL_MAX, DBL_MAX);
}

double QbActionValue(const struct QbPolicy* policy, const double* point) {
  double units[kQbMaxAxes] = {0};
  QbToUnits(&policy->model, point, policy->model.states + policy->model.actions, units);
  return QbUserValue(policy, QbLookAhead(policy, units));
}

double QbStateValue(const struct QbPolicy* policy, const double* state) {
  struct QbSearch search;
  QbBegin(policy, &search);
  QbToUnits(&policy->model, state, policy->model.states, search.best);
  if (!policy->values && policy->mesh.rulers) {
    return QbUserValue(policy, QbBlendAt(policy, search.best, 0).value);
  }
  QbMaximise(&search, policy->settings->levels);
  return QbUserValue(policy, search.value);
}

double QbCoverage(const struct QbPolicy* policy, const double* state) {
  const struct QbModel* model = &policy->model;
  double units[kQbMaxAxes] = {0};
  QbToUnits(model, state, model->states, units);
  if (policy->values) {
    struct QbSimplex simplex;
    QbLocate(&policy->mesh, units, &simplex);
    const double fading = QbClamp(1 - 4 * simplex.outside, 0, 1);
    return fading * QbClamp(QbInterpolate(&policy->mesh, &simplex, policy->coverage), 0, 1);
  }
  // The share of the state's actions that the table holds.
  if (policy->mesh.rulers) return QbClamp(QbBlendAt(policy, units, 0).held, 0, 1);
  for (int a = 0; a < model->actions; ++a) units[model->states + a] = -1;
  const uint64_t first = QbKey(model, units);
  for (int a = 0; a < model->actions; ++a) units[model->states + a] = 1;
  const uint64_t end = QbKey(model, units) + 1;
  const double held = QbFindEntry(policy, end) - QbFindEntry(policy, first);
  return QbClamp(held / (end - first), 0, 1);
}
