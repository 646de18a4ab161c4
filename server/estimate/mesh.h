#pragma once

#include <span>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/frame.h"

namespace qbound {

// A state at which the values matter.
struct Probe {
  std::array<double, kQbMaxStates> state;
  double weight;
  std::array<double, kQbMaxStates> bend;  // |d^2 V / dz^2| along each axis, or all 1 if unknown
};

// Gives a draft a mesh of about `vertices` vertices that interpolates well at the probes, and has
// one at `anchor`.
void LayMesh(std::span<const Probe> probes, const Unit& anchor, double vertices, Draft& draft);

// About how many samples lie near each vertex, whatever the parameters.
std::vector<float> SampleDensity(std::span<const Sample> samples, const Draft& draft);

// The same policy on fewer of its knots, in an image of at most `max_bytes` if there is one.
Draft Coarsen(const Draft& fine, size_t max_bytes);

inline int CountVertices(const QbMesh& mesh) {
  return mesh.rulers[0].stride * mesh.rulers[0].vertices;
}

// The knot of a vertex on one axis; its neighbours in memory are the knots beside it.
inline const double* KnotOf(const QbMesh& mesh, int vertex, int axis) {
  const QbRuler& ruler = mesh.rulers[axis];
  return mesh.knots + ruler.first_knot + vertex / ruler.stride % ruler.vertices;
}

inline Unit VertexAt(const QbMesh& mesh, int vertex) {
  Unit point{};
  for (int i = 0; i < mesh.axes; ++i) point[i] = *KnotOf(mesh, vertex, i);
  return point;
}

}  // namespace qbound
