#include "server/frozen/decision.h"

const char* QbProblem(int notes) {
  if (notes & kQbBadState) return "state: give finite numbers, and on a discrete axis its values";
  if (notes & kQbBadParameters) return "parameters: give a number within each one's range";
  return "baseline, previous_action: give an action within its range, and with it a max_deviation "
         "or max_change of 0 or more";
}

int QbFits(const struct QbPolicy* policy, const struct QbLayout* layout) {
  return policy->model.states == layout->states + layout->parameters &&
         policy->model.actions == layout->actions;
}

// Returns 0 unless the pair is sound or left out.
static int QbEncodeTether(const struct QbLayout* layout, const double* centre, const double* reach,
                          double* coordinates, struct QbTether* tether) {
  tether->centre = centre ? coordinates : 0;
  tether->reach = reach;
  if (!centre || !reach) return !centre && !reach;
  for (int a = 0; a < layout->actions; ++a) {
    if (!QbEncodeInRange(&layout->action[a], centre[a], &coordinates[a]) || !(reach[a] >= 0)) {
      return 0;
    }
  }
  return 1;
}

static int QbEncodePoint(const struct QbLayout* layout, const struct QbQuery* query,
                         double* point) {
  for (int i = 0; i < layout->states; ++i) {
    if (!QbEncodeState(&layout->state[i], query->state[i], point++)) return kQbBadState;
  }
  for (int p = 0; p < layout->parameters; ++p) {
    if (!query->parameters ||
        !QbEncodeInRange(&layout->parameter[p], query->parameters[p], point++)) {
      return kQbBadParameters;
    }
  }
  return 0;
}

int QbDecide(const struct QbPolicy* policy, const struct QbLayout* layout,
             const struct QbQuery* query, double* action) {
  const double least_coverage = 0.05;
  double point[kQbMaxAxes] = {0};
  double baseline[kQbMaxActions];
  double previous[kQbMaxActions];
  struct QbGuard guard;
  int notes = QbEncodePoint(layout, query, point);
  if (!QbEncodeTether(layout, query->baseline, query->max_deviation, baseline, &guard.baseline) ||
      !QbEncodeTether(layout, query->previous_action, query->max_change, previous,
                      &guard.previous)) {
    notes |= kQbBadGuard;
  }
  if (!policy && !query->baseline) notes |= kQbBadGuard;
  if (notes) {
    for (int a = 0; query->baseline && a < layout->actions; ++a) action[a] = query->baseline[a];
    return notes;
  }
  guard.outside_envelope = QbIsOutsideEnvelope(layout, point);
  if (guard.outside_envelope) notes |= kQbOutsideEnvelope;
  if (!policy || QbCoverage(policy, point) < least_coverage) notes |= kQbUnlearned;

  double* chosen = point + layout->states + layout->parameters;
  struct QbLimits limits = {{0}, {0}, 0, 0};
  if (policy) {
    if (QbLeeway(layout, &guard, 0, &limits)) {
      QbAct(policy, 0, point);
      QbLeeway(layout, &guard, chosen, &limits);
    }
    QbAct(policy, &limits, point);
  } else {
    QbNearestAllowed(layout, &guard, chosen);
  }
  for (int a = 0; a < layout->actions; ++a) action[a] = QbDecode(&layout->action[a], chosen[a]);
  return notes;
}

int QbIsStep(const struct QbLayout* layout, const double* state, const double* action,
             const double* next_state) {
  double unused;
  for (int i = 0; i < layout->states; ++i) {
    if (!QbEncodeState(&layout->state[i], state[i], &unused) ||
        !QbEncodeState(&layout->state[i], next_state[i], &unused)) {
      return 0;
    }
  }
  for (int a = 0; a < layout->actions; ++a) {
    if (!QbEncodeInRange(&layout->action[a], action[a], &unused)) return 0;
  }
  return 1;
}
