#include "server/frozen/mesh.h"

static int QbFindCell(const double* knots, int cells, double z) {
  int cell = 0;
  for (int left = cells; left > 1; left -= left / 2) {
    cell += knots[cell + left / 2] <= z ? left / 2 : 0;
  }
  return cell;
}

void QbLocate(const struct QbMesh* mesh, const double* point, struct QbSimplex* simplex) {
  const int axes = mesh->axes;
  double fractions[kQbMaxStates];
  int32_t moves[kQbMaxStates];
  int32_t corner = 0;
  simplex->outside = 0;
  for (int i = 0; i < axes; ++i) {
    const struct QbRuler* ruler = &mesh->rulers[i];
    const double* knots = mesh->knots + ruler->first_knot;
    const double z = QbClamp(point[i], -1, 1);
    const int cell = QbFindCell(knots, ruler->cells, z);
    simplex->outside += QbAbs(point[i] - z);
    const double fraction = QbClamp((z - knots[cell]) / (knots[cell + 1] - knots[cell]), 0, 1);
    const int32_t up = (cell + 1 < ruler->vertices ? 1 : -cell) * ruler->stride;
    fractions[i] = ruler->falling ? 1 - fraction : fraction;
    moves[i] = ruler->falling ? -up : up;
    corner += cell * ruler->stride + (ruler->falling ? up : 0);
  }
  // The simplex is the walk from one end of the cell's diagonal along the axes in the order of
  // falling fractions. Counting ranks sorts them without a branch.
  double sorted[kQbMaxStates + 1];
  for (int i = 0; i < axes; ++i) {
    int rank = 0;
    for (int j = 0; j < i; ++j) rank += fractions[j] >= fractions[i];
    for (int j = i + 1; j < axes; ++j) rank += fractions[j] > fractions[i];
    sorted[rank] = fractions[i];
    simplex->vertices[rank + 1] = moves[i];
  }
  sorted[axes] = 0;
  simplex->vertices[0] = corner;
  simplex->weights[0] = 1 - sorted[0];
  for (int k = 1; k <= axes; ++k) {
    simplex->vertices[k] += simplex->vertices[k - 1];
    simplex->weights[k] = sorted[k - 1] - sorted[k];
  }
}

double QbInterpolate(const struct QbMesh* mesh, const struct QbSimplex* simplex,
                     const float* values) {
  double sum = 0;
  for (int k = 0; k <= mesh->axes; ++k) sum += simplex->weights[k] * values[simplex->vertices[k]];
  return sum;
}

void QbSpread(const struct QbMesh* mesh, int interpolation, const double* point,
              void (*visit)(void* context, int32_t vertex, double weight), void* context) {
  const double least_weight = 1e-12;  // a smaller one comes from rounding
  if (interpolation == kQbBarycentric) {
    struct QbSimplex simplex;
    QbLocate(mesh, point, &simplex);
    for (int k = 0; k <= mesh->axes; ++k) {
      if (simplex.weights[k] > least_weight)
        visit(context, simplex.vertices[k], simplex.weights[k]);
    }
    return;
  }
  // Along one axis alone, a simplex is the two ends of the cell.
  int32_t ends[kQbMaxStates][2];
  double shares[kQbMaxStates];  // of the second end
  for (int i = 0; i < mesh->axes; ++i) {
    const struct QbMesh line = {1, &mesh->rulers[i], mesh->knots};
    struct QbSimplex cell;
    QbLocate(&line, &point[i], &cell);
    ends[i][0] = cell.vertices[0];
    ends[i][1] = cell.vertices[1];
    shares[i] = interpolation == kQbNearest ? QbRound(cell.weights[1]) : cell.weights[1];
  }
  for (int corner = 0; corner < 1 << mesh->axes; ++corner) {
    int32_t vertex = 0;
    double weight = 1;
    for (int i = 0; i < mesh->axes; ++i) {
      vertex += ends[i][corner >> i & 1];
      weight *= corner >> i & 1 ? shares[i] : 1 - shares[i];
    }
    if (weight > least_weight) visit(context, vertex, weight);
  }
}
