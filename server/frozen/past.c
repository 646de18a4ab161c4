#include "server/frozen/past.h"

int QbMeasured(const struct QbLayout* layout) {
  int measured = 0;
  while (measured < layout->states && layout->state[measured].previous < 0) ++measured;
  return measured;
}

int QbPastDepth(const struct QbLayout* layout) {
  int ages[kQbMaxAxes] = {0};
  int depth = 0;
  for (int i = QbMeasured(layout); i < layout->states; ++i) {
    ages[i] = ages[layout->state[i].previous] + 1;
    if (ages[i] > depth) depth = ages[i];
  }
  return depth;
}

static double QbNearestToZero(const struct QbDimension* axis) {
  if (axis->count == 0) return QbClamp(0, axis->lo, axis->hi);
  double nearest = axis->values[0];
  for (int k = 1; k < axis->count; ++k) {
    if (QbAbs(axis->values[k]) < QbAbs(nearest)) nearest = axis->values[k];
  }
  return nearest;
}

void QbFirstState(const struct QbLayout* layout, const double* measured, const double* action,
                  double* state) {
  for (int i = 0; i < layout->states; ++i) {
    const int from = layout->state[i].previous;
    const int a = from - layout->states;
    if (a >= 0) {
      state[i] = action ? action[a] : QbNearestToZero(&layout->action[a]);
    } else {
      state[i] = from < 0 ? measured[i] : state[from];
    }
  }
}

void QbNextState(const struct QbLayout* layout, const double* action, const double* measured,
                 double* state) {
  for (int i = layout->states - 1; i >= 0; --i) {
    const int from = layout->state[i].previous;
    if (from >= layout->states) {
      state[i] = action[from - layout->states];
    } else {
      state[i] = from < 0 ? measured[i] : state[from];
    }
  }
}
