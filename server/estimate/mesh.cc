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
  }
  const std::vector<int> counts = ShareVertices(draft, needs, vertices);
  const int falling = ChooseDiagonal(probes, draft.states);
  int stride = std::reduce(counts.begin(), counts.end(), 1, std::multiplies());
  draft.rulers.clear();
  draft.knots.clear();
  for (int i = 0; i < draft.states; ++i) {
    const QbAxis& axis = draft.axes[i];
    const int cells = counts[i] - (axis.periodic ? 0 : 1);
    stride /= counts[i];
    draft.rulers.push_back(
        {static_cast<int32_t>(draft.knots.size()), cells, counts[i], stride, falling >> i & 1});
    if (axis.step > 0) {
      for (int k = 0; k <= cells; ++k) {
        draft.knots.push_back(std::round(2 / axis.step * k / cells) * axis.step - 1);
      }
    } else {
      const std::vector<double> knots = PlaceKnots(densities[i], cells, anchor[i]);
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
