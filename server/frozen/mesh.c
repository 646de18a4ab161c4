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
