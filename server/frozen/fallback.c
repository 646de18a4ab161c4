#include "server/frozen/fallback.h"

static int QbIsGiven(const double* numbers, int a) {
  return numbers && numbers[a] - numbers[a] == 0;
}

static double QbNearestCoordinate(const struct QbDimension* axis, double number) {
  if (axis->count == 0) return QbClamp(QbIntoRange(axis, number), axis->lo, axis->hi);
  int k = 0;
  while (k + 1 < axis->count && number > 0.5 * axis->values[k] + 0.5 * axis->values[k + 1]) ++k;
  return k;
}

void QbFallback(const struct QbLayout* layout, const struct QbQuery* query, double* action) {
  double state[kQbMaxStates] = {0};
  double baseline[kQbMaxActions] = {0};
  double previous[kQbMaxActions] = {0};
  int known = query->state && query->max_deviation && query->max_change;
  for (int i = 0; known && i < layout->states; ++i) {
    known = QbEncodeState(&layout->state[i], query->state[i], &state[i]);
  }
  for (int a = 0; a < layout->actions; ++a) {
    const int has_last = QbIsGiven(query->previous_action, a);
    const double last = has_last ? query->previous_action[a] : 0;
    const double wish = QbIsGiven(query->baseline, a) ? query->baseline[a] : last;
    action[a] = baseline[a] = QbNearestCoordinate(&layout->action[a], wish);
    previous[a] = has_last ? QbNearestCoordinate(&layout->action[a], last) : baseline[a];
  }
  if (known) {
    const struct QbGuard guard = {{baseline, query->max_deviation},
                                  {previous, query->max_change},
                                  QbIsOutsideEnvelope(layout, state)};
    QbNearestAllowed(layout, &guard, action);
  }
  for (int a = 0; a < layout->actions; ++a) action[a] = QbDecode(&layout->action[a], action[a]);
}
