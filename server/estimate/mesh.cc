#include "server/estimate/mesh.h"

#include <Eigen/Core>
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

// The density of knots along an axis. Interpolating across a cell of width h errs by bend h^2, and
// the mean of that is least if the knots go as the cube root of weight times bend.
std::vector<double> KnotDensity(std::span<const Probe> probes, int axis, bool periodic) {
  std::vector<double> mass(kBins);
  for (const Probe& probe : probes) {
    const int bin = static_cast<int>(QbClamp((probe.state[axis] + 1) / 2 * kBins, 0, kBins - 1));
    mass[bin] += probe.weight * probe.bend[axis];
  }
  std::vector<double> scratch;
  Blur(std::vector<double>(periodic ? kBins : kBins - 1, std::exp(-2.0 / kBins / kNearness)),
       periodic, scratch, [&](int k) -> double& { return mass[k]; });
  for (double& m : mass) m = std::cbrt(m);
  const double floor = 0.15 * std::accumulate(mass.begin(), mass.end(), 0.0) / kBins + 1e-30;
  for (double& m : mass) m += floor;
  return mass;
}

std::vector<double> PlaceKnots(const std::vector<double>& mass, int cells, double anchor) {
  const double share = std::accumulate(mass.begin(), mass.end(), 0.0) / cells;

  std::vector<double> knots{-1};
  double below = 0;
  for (int bin = 0; bin < kBins; below += mass[bin++]) {
    while (std::ssize(knots) < cells && knots.size() * share <= below + mass[bin]) {
      knots.push_back(2 * (bin + (knots.size() * share - below) / mass[bin]) / kBins - 1);
    }
  }
  knots.push_back(1);
  const auto nearest =
      std::ranges::min_element(knots, {}, [&](double z) { return std::abs(z - anchor); });
  if (std::abs(*nearest) < 1) *nearest = anchor;
  return knots;
}

// The vertices along each axis, in proportion to its need as far as the budget goes.
std::vector<int> ShareVertices(const Draft& draft, std::span<const double> needs, double budget) {
  std::vector<int> counts(draft.states, 2);
  double total = std::pow(2, draft.states);
  for (;;) {
    int neediest = -1;
    for (int i = 0; i < draft.states; ++i) {
      const double step = draft.axes[i].step;
      const double most = step > 0 ? std::round(2 / step) + 1 : kMaxKnots;
      if (counts[i] >= most || total / counts[i] * (counts[i] + 1) > budget) continue;
      if (neediest < 0 || needs[i] / counts[i] > needs[neediest] / counts[neediest]) neediest = i;
    }
    if (neediest < 0) return counts;
    total = total / counts[neediest] * (counts[neediest] + 1);
    ++counts[neediest];
  }
}

// Interpolation smears a state most along the diagonal that a cell's simplices share. That does
// least harm in the direction in which the states vary anyway. Returns a bit for each falling axis.
int ChooseDiagonal(std::span<const Probe> probes, int states) {
  Eigen::MatrixXd centred(probes.size(), states);
  for (int n = 0; n < centred.rows(); ++n) {
    for (int i = 0; i < states; ++i) centred(n, i) = probes[n].state[i];
  }
  centred.rowwise() -= centred.colwise().mean().eval();
  for (int i = 0; i < states; ++i) centred.col(i).normalize();
  const auto agreement = [&, correlation = (centred.transpose() * centred).eval()](int falling) {
    Eigen::VectorXd signs(states);
    for (int i = 0; i < states; ++i) signs[i] = (falling >> i & 1) == 1 ? -1 : 1;
    return signs.dot(correlation * signs);
  };
  int best = 0;
  for (int falling = 2; falling < 1 << states; falling += 2) {
    if (agreement(falling) > agreement(best)) best = falling;
  }
  return best;
}

int CountAll(std::span<const int> counts) {
  return std::reduce(counts.begin(), counts.end(), 1, std::multiplies());
}

// Gives each ruler so many vertices, at the knots that `place(axis, cells)` returns.
void LayRulers(std::span<const int> counts, Draft& draft, auto place) {
  int stride = CountAll(counts);
  draft.knots.clear();
  for (int i = 0; i < draft.states; ++i) {
    QbRuler& ruler = draft.rulers[i];
    ruler.first_knot = static_cast<int32_t>(draft.knots.size());
    ruler.cells = counts[i] - (draft.axes[i].periodic ? 0 : 1);
    ruler.vertices = counts[i];
    ruler.stride = stride /= counts[i];
    const std::vector<double> knots = place(i, ruler.cells);
    draft.knots.insert(draft.knots.end(), knots.begin(), knots.end());
  }
}

}  // namespace

void LayMesh(std::span<const Probe> probes, const Unit& anchor, double vertices, Draft& draft) {
  std::vector<std::vector<double>> densities;
  std::vector<double> needs;
  for (int i = 0; i < draft.states; ++i) {
    densities.push_back(KnotDensity(probes, i, draft.axes[i].periodic != 0));

    needs.push_back(std::reduce(densities[i].begin(), densities[i].end()));
  }
  const double most = std::ranges::max(needs);
  for (int i = 0; i < draft.states; ++i) {
    needs[i] = draft.axes[i].step > 0 ? 16 * most : std::max(needs[i], most / 4);
    if (draft.axes[i].step == 0 && draft.axes[i].previous >= draft.states) needs[i] /= 4;
  }
  const int falling = ChooseDiagonal(probes, draft.states);
  draft.rulers.clear();
  for (int i = 0; i < draft.states; ++i) draft.rulers.push_back({.falling = falling >> i & 1});
  LayRulers(ShareVertices(draft, needs, vertices), draft, [&](int i, int cells) {
    const double step = draft.axes[i].step;
    if (step == 0) return PlaceKnots(densities[i], cells, anchor[i]);
    std::vector<double> knots;
    for (int k = 0; k <= cells; ++k) knots.push_back(std::round(2 / step * k / cells) * step - 1);
    return knots;
  });
}

std::vector<float> SampleDensity(std::span<const Sample> samples, const Draft& draft) {
  const QbMesh mesh = draft.view().mesh;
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
    // Distances grow with the dimension.
    const double length =
        draft.IsParameter(i) ? kInfinity : kNearness * (draft.states - draft.parameters) / 2;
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

Draft Coarsen(const Draft& fine, size_t max_bytes) {
  Draft draft = fine;
  draft.knots.clear();
  draft.values.clear();
  draft.coverage.clear();
  const double room = static_cast<double>(max_bytes) - draft.Pack().size();
  std::vector<double> needs(fine.states);
  std::ranges::transform(fine.rulers, needs.begin(), &QbRuler::vertices);
  std::vector<int> counts;
  // A vertex takes two floats and a knot a double; the rest is padding.
  for (double budget = room / 8;; budget *= 0.97) {
    counts = ShareVertices(fine, needs, budget);
    for (int i = 0; i < fine.states; ++i) counts[i] = std::min(counts[i], fine.rulers[i].vertices);
    const int knots = std::reduce(counts.begin(), counts.end(), fine.states);
    if (budget < 1 || 8.0 * (CountAll(counts) + knots + 1) <= room) break;
  }
  LayRulers(counts, draft, [&](int i, int cells) {
    std::vector<double> knots;
    for (int k = 0; k <= cells; ++k) {
      const QbRuler& ruler = fine.rulers[i];
      knots.push_back(fine.knots[ruler.first_knot + (k * ruler.cells + cells / 2) / cells]);
    }
    return knots;
  });
  const QbMesh from = fine.view().mesh;
  const QbMesh to = draft.view().mesh;
  for (int vertex = 0; vertex < CountVertices(to); ++vertex) {
    QbSimplex simplex;
    QbLocate(&from, VertexAt(to, vertex).data(), &simplex);
    draft.values.push_back(QbInterpolate(&from, &simplex, fine.values.data()));
    draft.coverage.push_back(QbInterpolate(&from, &simplex, fine.coverage.data()));
  }
  return draft;
}

}  // namespace qbound
