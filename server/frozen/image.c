#include "server/frozen/image.h"

static int QbWithin(int64_t x, int64_t lo, int64_t hi) { return lo <= x && x <= hi; }

static int QbFinite(double x) { return x - x == 0; }

static int QbAxesAreSound(const struct QbPolicy* policy) {
  const struct QbModel* model = &policy->model;
  int64_t grid = 1;
  for (int i = 0; i < model->states + model->actions; ++i) {
    const struct QbAxis* axis = &model->axes[i];
    if (!QbFinite(axis->centre) || !QbFinite(axis->scale) || !(axis->scale > 0)) return 0;
    if (!(axis->step >= 0 && axis->step <= 2)) return 0;
    if (!policy->mesh.rulers && axis->step == 0) return 0;
    if (!QbWithin(axis->previous, -1, model->states + model->actions - 1)) return 0;
    for (int side = 0; side < 2; ++side) {
      if (!QbWithin(axis->stop_axis[side], -1, model->states - 1)) return 0;
    }
  }
  for (int a = 0; a < model->actions; ++a) {
    if (!QbWithin(policy->settings->levels[a], 1, 4096)) return 0;
    grid *= policy->settings->levels[a];
  }
  return grid <= 4096 && QbWithin(policy->settings->depth, 1, 8);
}

// The nodes of a tree follow its root, and the last of them is reached by always going above.
static int QbTreeIsSound(const struct QbNode* nodes, int count, int root, int inputs) {
  if (!QbWithin(root, 0, count - 1)) return 0;
  for (int at = root, last = root; at <= last; ++at) {
    if (nodes[at].input < 0) continue;
    if (nodes[at].input >= inputs || !QbWithin(nodes[at].above, at + 1, count - 1)) return 0;
    if (nodes[at].above > last) last = nodes[at].above;
  }
  return 1;
}

static int QbModelIsSound(const struct QbModel* model, const int32_t* counts) {
  if (counts[kQbOutputArray] != model->states + kQbOtherOutputs) return 0;
  if (counts[kQbFactorArray] > kQbMaxFactors) return 0;
  for (int i = 0; i < counts[kQbOutputArray]; ++i) {
    const struct QbOutput* output = &model->outputs[i];
    const int inputs = model->states + model->actions + (i < model->states ? 0 : model->states);
    if (!QbFinite(output->lo) || !QbFinite(output->hi) ||
        !QbWithin(output->factors, 0, counts[kQbFactorArray]) ||
        !QbWithin(output->first_term, 0, output->end_term) ||
        output->end_term > counts[kQbTermArray] ||
        !QbTreeIsSound(model->nodes, counts[kQbNodeArray], output->root, inputs)) {
      return 0;
    }
    for (int f = 0; f < output->factors; ++f) {
      if (!QbWithin(model->factors[f].input, 0, inputs - 1)) return 0;
    }
    for (int t = output->first_term; t < output->end_term; ++t) {
      for (int k = 0; k < kQbTermFactors; ++k) {
        if (model->terms[t].factors[k] > output->factors) return 0;
      }
    }
  }
  return 1;
}

static int QbRewardIsSound(const struct QbModel* model, const int32_t* counts) {
  const int axes = model->states + model->actions;
  if (!model->program) return 1;
  for (int i = 0; i < axes; ++i) {
    const struct QbAxis* axis = &model->axes[i];
    if (axis->step == 0) continue;
    const int64_t last = QbFromUnit(axis, 1);
    if (!QbWithin(axis->first_label, 0, counts[kQbLabelArray] - 1 - last)) {
      return 0;
    }
  }
  return QbProgramIsSound(model->program, model->program_length,
                          axes + model->states - model->parameters + 1);
}

static int QbMeshIsSound(const struct QbMesh* mesh, const int32_t* counts) {
  int64_t vertices = 1;
  if (counts[kQbRulerArray] != mesh->axes) return 0;
  for (int i = mesh->axes - 1; i >= 0; --i) {
    const struct QbRuler* ruler = &mesh->rulers[i];
    if (!QbWithin(ruler->cells, 1, counts[kQbKnotArray] - 1) ||
        !QbWithin(ruler->first_knot, 0, counts[kQbKnotArray] - 1 - ruler->cells) ||
        !QbWithin(ruler->vertices, ruler->cells, ruler->cells + 1) || ruler->stride != vertices) {
      return 0;
    }
    vertices *= ruler->vertices;
  }
  if (counts[kQbValueArray] == 0) return vertices <= INT32_MAX;
  return vertices == counts[kQbValueArray] && vertices == counts[kQbCoverageArray];
}

// Finds where each array starts. Returns 0 unless together they fill the image.
static int QbFindArrays(const void* image, size_t size, const void** arrays) {
  static const uint64_t element_sizes[kQbArrays] = {sizeof(struct QbSettings),
                                                    sizeof(struct QbAxis),
                                                    sizeof(struct QbOutput),
                                                    sizeof(struct QbFactor),
                                                    sizeof(struct QbTerm),
                                                    sizeof(struct QbNode),
                                                    sizeof(struct QbRuler),
                                                    sizeof(double),
                                                    sizeof(float),
                                                    sizeof(float),
                                                    sizeof(struct QbEntry),
                                                    sizeof(struct QbInstruction),
                                                    sizeof(double),
                                                    sizeof(struct QbShift)};
  const struct QbImageHeader* header = (const struct QbImageHeader*)image;
  uint64_t offset = sizeof *header;
  for (int i = 0; i < kQbArrays; ++i) {
    if (header->counts[i] < 0 || offset > size) return 0;
    arrays[i] = header->counts[i] > 0 ? (const char*)image + offset : 0;
    offset += (header->counts[i] * element_sizes[i] + 7) / 8 * 8;
  }
  return offset == size;
}

int QbOpen(const void* image, size_t size, struct QbPolicy* policy) {
  const struct QbImageHeader* header = (const struct QbImageHeader*)image;
  const void* arrays[kQbArrays];
  if (size < sizeof *header || header->version != kQbImageVersion ||
      !QbWithin(header->states, 1, kQbMaxStates) || !QbWithin(header->actions, 0, kQbMaxActions) ||
      !QbWithin(header->parameters, 0, header->states - 1) ||
      header->counts[kQbShiftArray] != header->parameters * kQbShifts ||
      header->counts[kQbSettingsArray] != 1 ||
      header->counts[kQbAxisArray] != header->states + header->actions ||
      !QbFindArrays(image, size, arrays)) {
    return 0;
  }
  policy->settings = (const struct QbSettings*)arrays[kQbSettingsArray];
  policy->model.states = policy->mesh.axes = header->states;
  policy->model.actions = header->actions;
  policy->model.axes = (const struct QbAxis*)arrays[kQbAxisArray];
  policy->model.outputs = (const struct QbOutput*)arrays[kQbOutputArray];
  policy->model.factors = (const struct QbFactor*)arrays[kQbFactorArray];
  policy->model.terms = (const struct QbTerm*)arrays[kQbTermArray];
  policy->model.nodes = (const struct QbNode*)arrays[kQbNodeArray];
  policy->mesh.rulers = (const struct QbRuler*)arrays[kQbRulerArray];
  policy->mesh.knots = (const double*)arrays[kQbKnotArray];
  policy->values = (const float*)arrays[kQbValueArray];
  policy->coverage = (const float*)arrays[kQbCoverageArray];
  policy->entries = (const struct QbEntry*)arrays[kQbEntryArray];
  policy->entry_count = header->counts[kQbEntryArray];
  policy->model.parameters = header->parameters;
  policy->model.program = (const struct QbInstruction*)arrays[kQbProgramArray];
  policy->model.program_length = header->counts[kQbProgramArray];
  policy->model.labels = (const double*)arrays[kQbLabelArray];
  policy->shifts = (const struct QbShift*)arrays[kQbShiftArray];
  if (!QbAxesAreSound(policy)) return 0;
  if (!policy->values) return !policy->mesh.rulers || QbMeshIsSound(&policy->mesh, header->counts);
  return QbModelIsSound(&policy->model, header->counts) &&
         QbRewardIsSound(&policy->model, header->counts) &&
         QbMeshIsSound(&policy->mesh, header->counts);
}
