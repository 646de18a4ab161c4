#include "server/frozen/layout.h"

int QbLayoutIsSound(const struct QbLayout* layout) {
  if (layout->states < 1 || layout->parameters < 0 || layout->actions < 1 ||
      layout->states > kQbMaxStates - layout->parameters || layout->actions > kQbMaxActions) {
    return 0;
  }
  for (int i = 0, past = 0; i < layout->states; ++i) {
    const int from = layout->state[i].previous;
    const int is_action = from >= layout->states && from < layout->states + layout->actions;
    if (from < 0 ? past : from >= i && !is_action) return 0;
    past = from >= 0;
  }
  return 1;
}

// IEEE's remainder, by long division, in which every subtraction is exact.
static double QbRemainder(double x, double width) {
  if (x - x != 0 || !(width > 0)) return x - x;
  double rest = QbAbs(x);
  double step = width;
  int odd = 0;
  while (step <= 0.5 * rest) step *= 2;
  while (step >= width) {
    odd = rest >= step;
    if (odd) rest -= step;
    step *= 0.5;
  }
  if (2 * rest > width || (2 * rest == width && odd)) rest -= width;
  return x < 0 ? -rest : rest;
}

double QbDifference(const struct QbDimension* axis, double to, double from) {
  const int wraps = axis->periodic && QbAbs(to - from) > (axis->hi - axis->lo) / 2;
  return wraps ? QbRemainder(to - from, axis->hi - axis->lo) : to - from;
}

double QbIntoRange(const struct QbDimension* axis, double number) {
  if (!axis->periodic || (axis->lo <= number && number <= axis->hi)) return number;
  const double middle = 0.5 * axis->lo + 0.5 * axis->hi;
  return QbClamp(middle + QbDifference(axis, number, middle), axis->lo, axis->hi);
}

int QbIndexOf(const struct QbDimension* axis, double number) {
  int next = 0;
  for (int end = axis->count; next < end;) {
    const int middle = next + (end - next) / 2;
    if (axis->values[middle] < number) {
      next = middle + 1;
    } else {
      end = middle;
    }
  }
  // A plant that keeps its numbers in float32 cannot send 0.1, only the nearest float.
  for (int k = next; k >= 0 && k >= next - 1; --k) {
    if (k < axis->count && (axis->values[k] == number || (float)axis->values[k] == number))
      return k;
  }
  return -1;
}

int QbEncodeState(const struct QbDimension* axis, double number, double* coordinate) {
  const double largest = 1e100;
  if (!(QbAbs(number) <= largest)) return 0;
  if (axis->periodic && QbAbs(number - axis->lo) > kQbMostTurns * (axis->hi - axis->lo)) return 0;
  *coordinate = axis->count > 0 ? QbIndexOf(axis, number) : QbIntoRange(axis, number);
  return axis->count == 0 || *coordinate >= 0;
}

int QbEncodeInRange(const struct QbDimension* axis, double number, double* coordinate) {
  if (axis->count > 0 || axis->periodic) return QbEncodeState(axis, number, coordinate);
  // Four units in the last place of a float32, and a small share of a narrow range.
  const double magnitude = axis->hi > -axis->lo ? axis->hi : -axis->lo;
  const double rounding = QbClamp(0x1p-21 * magnitude, 0, 0x1p-12 * (axis->hi - axis->lo));
  *coordinate = QbClamp(number, axis->lo, axis->hi);
  return axis->lo - rounding <= number && number <= axis->hi + rounding;
}

double QbDecode(const struct QbDimension* axis, double coordinate) {
  return axis->count > 0 ? axis->values[(int)coordinate] : coordinate;
}
