#include "server/estimate/probes.h"

#include <algorithm>
#include <cmath>

namespace qbound {
namespace {

constexpr size_t kSampleProbes = 1000;

// Measures the bend of the previous values over a few of their cells.
void MeasureBend(const QbModel& model, const QbPolicy& previous, Probe& probe) {
  const Unit centre = Reframe(model, probe.state.data(), previous.model);
  for (int i = 0; i < model.states; ++i) {
    const bool periodic = model.axes[i].periodic != 0;
    const double reach = std::clamp(2.0 / previous.mesh.rulers[i].cells, 0.04, 0.5);
    const double middle = periodic ? centre[i] : std::clamp(centre[i], reach - 1, 1 - reach);
    const auto value = [&](double z) {
      Unit point = centre;
      point[i] = periodic ? QbWrap(z) : z;
      QbSimplex simplex;
      QbLocate(&previous.mesh, point.data(), &simplex);
      return QbInterpolate(&previous.mesh, &simplex, previous.values);
    };
    const double span =
        QbClamp(reach * previous.model.axes[i].scale / model.axes[i].scale, 1e-3, 1e3);
    probe.bend[i] =
        std::abs(value(middle - reach) - 2 * value(middle) + value(middle + reach)) / (span * span);
  }
}

}  // namespace

std::vector<Probe> ChooseProbes(std::span<const Sample> samples, const Draft& draft,
                                const QbPolicy& previous) {
  std::vector<Probe> probes;

  for (size_t n = 0; n < samples.size(); n += samples.size() / kSampleProbes + 1) {
    Probe& probe = probes.emplace_back(Probe{.weight = samples[n].weight});
    std::copy_n(samples[n].inputs.begin(), draft.states, probe.state.begin());
  }

  const QbModel model = draft.view().model;
  double mean_bend = 0;
  if (previous.values != nullptr) {
    for (Probe& probe : probes) {
      MeasureBend(model, previous, probe);
      for (const double bend : probe.bend) mean_bend += bend / draft.states / probes.size();
    }
  }
  // The previous values may have been flat for want of data, so no place counts for nothing.
  for (Probe& probe : probes) {
    for (double& bend : probe.bend) bend = 0.2 + (mean_bend > 1e-6 ? bend / mean_bend : 0);
  }
  return probes;
}

}  // namespace qbound
