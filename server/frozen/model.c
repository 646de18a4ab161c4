#include "server/frozen/model.h"

double QbToUnit(const struct QbAxis* axis, double x) {
  // Halving first keeps the difference finite.
  const double z = QbClamp((0.5 * x - 0.5 * axis->centre) / axis->scale * 2, -1e6, 1e6);
  return axis->periodic ? QbWrap(z) : z;
}

double QbFromUnit(const struct QbAxis* axis, double z) {
  const double x = axis->centre + axis->scale * z;
  return axis->step > 0 ? QbRound(QbClamp(x, 0, 1e15)) : x;
}

// sin(pi u) to 6e-8 by Taylor's series, so that every platform gets the same bits.
static double QbSine(double u) {
  const double wrapped = QbWrap(u);
  const double folded = 2 * QbClamp(wrapped, -0.5, 0.5) - wrapped;
  const double x = 3.141592653589793 * folded;
  const double x2 = x * x;
  const double x4 = x2 * x2;
  const double low = 1 - x2 * (1.0 / 6);
  const double middle = 1.0 / 120 - x2 * (1.0 / 5040);
  const double high = 1.0 / 362880 - x2 * (1.0 / 39916800);
  return x * (low + x4 * (middle + x4 * high));
}

double QbFactorAt(const struct QbFactor* factor, double input) {
  const double u = (input - factor->knot) * factor->rate;
  switch (factor->kind) {
    case kQbLine:
      return u;
    case kQbSquare:
      return u * u;
    case kQbCube:
      return u * u * u;
    case kQbHinge:
      return 0.5 * (u + QbAbs(u));
    case kQbJump:
      return u > 0;
    case kQbHat:
      return QbClamp(1 - QbAbs(u), 0, 1);
    default:
      return QbSine(QbClamp(u, -1e9, 1e9));
  }
}

double QbTreeAt(const struct QbNode* nodes, int root, const double* inputs) {
  int at = root;
  while (nodes[at].input >= 0) {
    at = inputs[nodes[at].input] <= nodes[at].value ? at + 1 : nodes[at].above;
  }
  return nodes[at].value;
}

// What the outputs of one step share.
struct QbScratch {
  double inputs[kQbMaxInputs];
  double factors[kQbMaxFactors + 1];
  int known;  // factors computed so far
};

static double QbPredict(const struct QbModel* model, int index, struct QbScratch* scratch) {
  const struct QbOutput* output = &model->outputs[index];
  double* f = scratch->factors;
  int known = scratch->known;
  for (; known < output->factors; ++known) {
    const struct QbFactor* factor = &model->factors[known];
    f[known + 1] = QbFactorAt(factor, scratch->inputs[factor->input]);
  }
  scratch->known = known;
  double sum = QbTreeAt(model->nodes, output->root, scratch->inputs);
  for (int t = output->first_term; t < output->end_term; ++t) {
    const uint16_t* of = model->terms[t].factors;
    sum += model->terms[t].weight * (f[of[0]] * f[of[1]]) * (f[of[2]] * f[of[3]]);
  }
  return QbClamp(sum, output->lo, output->hi);
}

static void QbClip(const struct QbModel* model, double* state) {
  for (int i = 0; i < model->states; ++i) {
    const struct QbAxis* axis = &model->axes[i];
    if (axis->periodic) {
      state[i] = QbWrap(QbClamp(state[i], -1e9, 1e9));
    } else if (state[i] < axis->clip[0] || state[i] > axis->clip[1]) {
      const int side = state[i] > axis->clip[1];
      state[i] = axis->clip[side];
      if (axis->stop_axis[side] >= 0) state[axis->stop_axis[side]] = axis->stop_value[side];
    }
  }
}

static double QbUserNumber(const struct QbModel* model, int i, double z) {
  const struct QbAxis* axis = &model->axes[i];
  if (axis->step == 0) return QbFromUnit(axis, z);
  const int64_t index = QbFromUnit(axis, QbClamp(z, -1, 1));
  return model->labels[axis->first_label + index];
}

double QbDeclaredReward(const struct QbModel* model, const double* from, const double* to,
                        double ends) {
  const double most = 1e4;  // times the largest in the data; an undefined reward is the worst
  double inputs[kQbMaxInputs + 1];
  double* next = inputs;
  for (int i = 0; i < model->states + model->actions; ++i) {
    *next++ = QbUserNumber(model, i, from[i]);
  }
  for (int i = 0; i < model->states - model->parameters; ++i) {
    *next++ = QbUserNumber(model, i, to[i]);
  }
  *next = ends;
  return QbClamp(QbCompute(model->program, model->program_length, inputs), -most, most);
}

void QbStep(const struct QbModel* model, double discount, struct QbPath* path) {
  const double reach = 3;  // polynomials are not extrapolated further than this
  const int states = model->states;
  const int axes = states + model->actions;
  struct QbScratch scratch;
  scratch.factors[0] = 1;
  scratch.known = 0;
  for (int i = 0; i < axes; ++i) scratch.inputs[i] = QbClamp(path->at[i], -reach, reach);
  for (int i = 0; i < states; ++i) path->at[i] += QbPredict(model, i, &scratch);
  QbClip(model, path->at);
  for (int i = 0; i < states; ++i) scratch.inputs[axes + i] = QbClamp(path->at[i], -reach, reach);

  double reward = model->program ? QbDeclaredReward(model, scratch.inputs, path->at, 0)
                                 : QbPredict(model, states + kQbReward, &scratch);
  const double ending = QbPredict(model, states + kQbEnding, &scratch);
  if (ending > 0) {
    reward +=
        ending * (model->program ? QbDeclaredReward(model, scratch.inputs, path->at, 1) - reward
                                 : QbPredict(model, states + kQbFinalReward, &scratch));
  }
  path->reward += path->weight * reward;
  path->weight *= discount * (1 - ending);
}
