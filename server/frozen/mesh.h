// Barycentric interpolation on the Kuhn triangulation of a grid with uneven knots (Cho, section 2).
#pragma once

#include "server/frozen/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// The knots of one axis, which rise from -1 to 1.
struct QbRuler {
  int32_t first_knot;
  int32_t cells;     // one fewer than the knots
  int32_t vertices;  // as many as the knots, or as the cells if the last knot is the first again
  int32_t stride;    // between the numbers of neighbouring vertices
  int64_t falling;   // 1 if the diagonal that the simplices of a cell share goes down this axis
};

struct QbMesh {
  int axes;
  const struct QbRuler* rulers;
  const double* knots;
};

// The axes + 1 vertices around a point, and its barycentric coordinates.
struct QbSimplex {
  int32_t vertices[kQbMaxStates + 1];
  double weights[kQbMaxStates + 1];
  double outside;  // how far the point had to be moved to reach the mesh, summed over the axes
};

void QbLocate(const struct QbMesh* mesh, const double* point, struct QbSimplex* simplex);

double QbInterpolate(const struct QbMesh* mesh, const struct QbSimplex* simplex,
                     const float* values);

// The interpolations that Cho compares (section 6). A policy with a model uses the first.
enum { kQbBarycentric, kQbMultilinear, kQbNearest };

// Visits the vertices that the value at `point` is interpolated from, with their weights.
void QbSpread(const struct QbMesh* mesh, int interpolation, const double* point,
              void (*visit)(void* context, int32_t vertex, double weight), void* context);

#ifdef __cplusplus
}
#endif
