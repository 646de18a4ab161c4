#include "server/frozen/program.h"

#include "server/frozen/model.h"

// The functions are series, good to about 1e-15, so that every platform gets the same bits.
static const double kQbPi = 3.141592653589793;
static const double kQbLn2 = 0.6931471805599453;

static double QbUndefined(double x) { return (x - x) / (x - x); }

static double QbWholePower(double base, int64_t exponent) {
  double result = 1;
  for (int64_t left = exponent < 0 ? -exponent : exponent; left > 0; left /= 2) {
    if (left % 2) result *= base;
    if (left > 1) base *= base;
  }
  return exponent < 0 ? 1 / result : result;
}

// e^x = 2^k e^r with |r| <= ln(2) / 2.
static double QbExp(double x) {
  if (x != x) return x;
  const double k = QbRound(QbClamp(x, -800, 800) / kQbLn2);
  const double r = QbClamp(x - k * kQbLn2, -1, 1);
  double sum = 1;
  for (int n = 13; n > 0; --n) sum = 1 + sum * r / n;
  return sum * QbWholePower(2, (int64_t)k);
}

// ln(2^k m) = k ln(2) + 2 atanh((m - 1) / (m + 1)) with m near 1.
static double QbLog(double x) {
  if (!(x > 0)) return x == 0 ? -1 / QbAbs(x * x) : QbUndefined(x);
  if (x - x != 0) return x;
  int k = 0;
  for (; x > 1.5; ++k) x *= 0.5;
  for (; x < 0.75; --k) x *= 2;
  const double t = (x - 1) / (x + 1);
  double sum = 0;
  for (int n = 23; n > 0; n -= 2) sum = 1.0 / n + sum * t * t;
  return k * kQbLn2 + 2 * t * sum;
}

static double QbRoot(double x) {
  if (x == 0) return 0;
  const double guess = QbExp(0.5 * QbLog(x));
  return 0.5 * (guess + x / guess);
}

static double QbWithinPi(double x) { return x - 2 * kQbPi * QbRound(x / (2 * kQbPi)); }

static double QbSin(double x) {
  const double wrapped = QbWithinPi(x);
  const double folded = 2 * QbClamp(wrapped, -kQbPi / 2, kQbPi / 2) - wrapped;
  double sum = 1;
  for (int n = 20; n > 0; n -= 2) sum = 1 - sum * folded * folded / (n * (n + 1));
  return folded * sum;
}

static double QbRaise(double base, double exponent) {
  if (exponent == QbRound(exponent)) return QbWholePower(base, (int64_t)exponent);
  return QbExp(exponent * QbLog(base));
}

static double QbUnary(int code, double x) {
  switch (code) {
    case kQbNegate:
      return -x;
    case kQbAbsolute:
      return QbAbs(x);
    case kQbSign:
      return x != x ? x : (x > 0) - (x < 0);
    case kQbSquareRoot:
      return QbRoot(x);
    case kQbExponential:
      return QbExp(x);
    case kQbLogarithm:
      return QbLog(x);
    case kQbSin:
      return QbSin(x);
    case kQbCos:
      return QbSin(x + kQbPi / 2);
    case kQbTanh:
      return 1 - 2 / (QbExp(2 * x) + 1);
    default:
      return QbWithinPi(x);
  }
}

static double QbBinary(int code, double a, double b) {
  if (a != a || b != b) return a + b;  // so that no comparison hides what is undefined
  switch (code) {
    case kQbAdd:
      return a + b;
    case kQbSubtract:
      return a - b;
    case kQbMultiply:
      return a * b;
    case kQbDivide:
      return a / b;
    case kQbPower:
      return QbRaise(a, b);
    case kQbLeast:
      return a < b ? a : b;
    case kQbMost:
      return a > b ? a : b;
    case kQbBelow:
      return a < b;
    case kQbAtMost:
      return a <= b;
    case kQbAbove:
      return a > b;
    case kQbAtLeast:
      return a >= b;
    case kQbEqual:
      return a == b;
    case kQbUnequal:
      return a != b;
    case kQbBoth:
      return a != 0 && b != 0;
    default:
      return a != 0 || b != 0;
  }
}

static int QbOperands(int code) {
  return (code >= kQbNegate) + (code >= kQbAdd) + (code >= kQbSelect);
}

int QbProgramIsSound(const struct QbInstruction* program, int length, int inputs) {
  int depth = 0;
  for (int k = 0; k < length; ++k) {
    const int code = program[k].code;
    if (code < 0 || code >= kQbCodes || depth < QbOperands(code)) return 0;
    if (code == kQbPushInput && (program[k].input < 0 || program[k].input >= inputs)) return 0;
    depth += 1 - QbOperands(code);
    if (depth > kQbMaxStack) return 0;
  }
  return depth == 1;
}

double QbCompute(const struct QbInstruction* program, int length, const double* inputs) {
  double stack[kQbMaxStack];
  int depth = 0;
  stack[0] = 0;
  for (int k = 0; k < length; ++k) {
    const int code = program[k].code;
    depth += 1 - QbOperands(code);
    double* top = &stack[depth - 1];
    if (code < kQbNegate) {
      *top = code == kQbPushInput ? inputs[program[k].input] : program[k].number;
    } else if (code < kQbAdd) {
      *top = QbUnary(code, *top);
    } else if (code < kQbSelect) {
      *top = QbBinary(code, top[0], top[1]);
    } else if (top[0] == top[0]) {
      *top = top[0] != 0 ? top[1] : top[2];
    }
  }
  return stack[0];
}
