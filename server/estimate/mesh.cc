#include "server/estimate/mesh.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace qbound {
namespace {

constexpr int kBins = 256;
constexpr int kMaxKnots = 1025;
constexpr double kNearness = 0.05;  // in unit coordinates: a sample counts 1/e at this distance

// Convolves the values at `knots` with exp(-distance / length), by one pass in each direction.
template <typename At>
void Blur(std::span<const double> decays, bool periodic, std::vector<double>& scratch, At at) {
  const int count = static_cast<int>(decays.size()) + (periodic ? 0 : 1);
  scratch.assign(count, 0);
  double carried = 0;
  for (int lap = periodic ? 0 : 1; lap < 2; ++lap) {
    for (int k = 0; k < count; ++k) {
      scratch[k] = carried;
      if (k < std::ssize(decays)) carried = (carried + at(k)) * decays[k];
    }
  }
  carried = 0;
  for (int k = count - 1; periodic && k >= 0; --k) carried = carried * decays[k] + at(k);
  for (int k = count - 1; k >= 0; --k) {
    carried = (k < std::ssize(decays) ? carried * decays[k] : 0) + at(k);
    at(k) = scratch[k] + carried;
  }
}

// Knots whose density goes as the square root of the samples', and nowhere falls to nothing.
std::vector<double> PlaceKnots(std::span<const Sample> samples, int axis, bool periodic,
                               int cells) {
  std::vector<double> mass(kBins);
  for (const Sample& s : samples) {
    mass[static_cast<int>(QbClamp((s.inputs[axis] + 1) / 2 * kBins, 0, kBins - 1))] += s.weight;
  }
  std::vector<double> scratch;
  Blur(std::vector<double>(periodic ? kBins : kBins - 1, std::exp(-2.0 / kBins / kNearness)),
       periodic, scratch, [&](int k) -> double& { return mass[k]; });
  for (double& m : mass) m = std::sqrt(m);
  const double floor = 0.25 * std::accumulate(mass.begin(), mass.end(), 0.0) / kBins;
  for (double& m : mass) m += floor;
  const double share = std::accumulate(mass.begin(), mass.end(), 0.0) / cells;

  std::vector<double> knots{-1};
  double below = 0;
  for (int bin = 0; bin < kBins; below += mass[bin++]) {
    while (std::ssize(knots) < cells && knots.size() * share <= below + mass[bin]) {
      knots.push_back(2 * (bin + (knots.size() * share - below) / mass[bin]) / kBins - 1);
    }
  }
  knots.push_back(1);
  return knots;
}

// The vertices along each axis: as even as can be, but a discrete axis gets all its values first.
std::vector<int> ShareVertices(const Draft& draft, double budget) {
  std::vector<int> counts(draft.states, 2);
  double total = std::pow(2, draft.states);
  const auto grow = [&](int i, int most) {
    if (counts[i] >= most || total / counts[i] * (counts[i] + 1) > budget) return false;
    total = total / counts[i] * (counts[i] + 1);
    ++counts[i];
    return true;
  };
  for (bool grown = true; grown;) {
    grown = false;
    for (int i = 0; i < draft.states; ++i) {
      const double step = draft.axes[i].step;
      if (step == 0) grown |= grow(i, kMaxKnots);
      for (int k = 0; step > 0 && k < 16; ++k) grown |= grow(i, std::lround(2 / step) + 1);
    }
  }
  return counts;
}

}  // namespace

void LayMesh(std::span<const Sample> samples, double vertices, Draft& draft) {
  const std::vector<int> counts = ShareVertices(draft, vertices);
  int stride = std::reduce(counts.begin(), counts.end(), 1, std::multiplies());
  draft.rulers.clear();
  draft.knots.clear();
  for (int i = 0; i < draft.states; ++i) {
    const QbAxis& axis = draft.axes[i];
    const int cells = counts[i] - (axis.periodic ? 0 : 1);
    stride /= counts[i];
    draft.rulers.push_back({static_cast<int32_t>(draft.knots.size()), cells, counts[i], stride});
    if (axis.step > 0) {
      for (int k = 0; k <= cells; ++k) {
        draft.knots.push_back(std::round(2 / axis.step * k / cells) * axis.step - 1);
      }
    } else {
      const std::vector<double> knots = PlaceKnots(samples, i, axis.periodic != 0, cells);
      draft.knots.insert(draft.knots.end(), knots.begin(), knots.end());
    }
  }
}

std::vector<float> SampleDensity(std::span<const Sample> samples, const QbMesh& mesh) {
  std::vector<float> density(CountVertices(mesh));
  for (const Sample& sample : samples) {
    QbSimplex simplex;
    QbLocate(&mesh, sample.inputs.data(), &simplex);
    for (int k = 0; k <= mesh.axes; ++k) {
      density[simplex.vertices[k]] += sample.weight * simplex.weights[k];
    }
  }
  std::vector<double> scratch;
  for (int i = 0; i < mesh.axes; ++i) {
    const QbRuler& ruler = mesh.rulers[i];
    const double* knots = mesh.knots + ruler.first_knot;
    const double length = kNearness * mesh.axes / 2;  // distances grow with the dimension
    std::vector<double> decays(ruler.cells);
    for (int k = 0; k < ruler.cells; ++k) decays[k] = std::exp((knots[k] - knots[k + 1]) / length);
    for (int block = 0; block < std::ssize(density); block += ruler.stride * ruler.vertices) {
      for (int first = block; first < block + ruler.stride; ++first) {
        Blur(decays, ruler.vertices == ruler.cells, scratch,
             [&](int k) -> float& { return density[first + k * ruler.stride]; });
      }
    }
  }
  return density;
}

}  // namespace qbound
