#include "server/estimate/planner.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/mesh.h"
#include "server/estimate/model.h"

namespace qbound {
namespace {

constexpr double kSafeDiscount = 0.99;  // for exploring, and for when values would diverge

// The levels of each action axis that the plan considers: a few dozen combinations at most.
void ChooseLevels(Draft& draft) {
  int size = 1;
  for (int a = 0; a < draft.actions(); ++a) {
    const double step = draft.axes[draft.states + a].step;
    const int continuous = draft.actions() == 1 ? 5 : 3;
    size *= draft.settings.levels[a] =
        step > 0 ? static_cast<int>(std::min(std::round(2 / step) + 1, 64.0)) : continuous;
  }
  while (size > 64) {
    int32_t& most = *std::ranges::max_element(draft.settings.levels);
    size = size / most * (most - 1);
    --most;
  }
}

// How much the reward of a period matters: its spread or, if it has none, its size.
double RewardSpread(std::span<const Sample> samples) {
  double count = 1e-9;
  double sum = 0;
  double squares = 0;
  double final_size = 0;
  for (const Sample& s : samples) {
    if (s.terminated) final_size = std::max(final_size, std::abs(s.reward));
    if (s.terminated) continue;
    count += 1;
    sum += s.reward;
    squares += s.reward * s.reward;
  }
  const double mean = sum / count;
  const double deviation = std::sqrt(std::max(squares / count - mean * mean, 0.0));
  if (deviation > 1e-3 * std::abs(mean)) return 3 * deviation;
  if (mean != 0) return 0.8 * std::abs(mean);
  return final_size > 0 ? final_size * (1 - kSafeDiscount) : 1;
}

}  // namespace

Task Planner::Guess(const QbPolicy& previous, std::vector<float>& values) const {
  const QbMesh mesh = draft_.view().mesh;
  values.assign(CountVertices(mesh), 0);
  if (previous.values == nullptr) co_return;
  const double scale = previous.settings->reward_scale / draft_.settings.reward_scale;
  for (int vertex = 0; vertex < std::ssize(values); ++vertex) {
    Point point;
    for (int i = 0; i < mesh.axes; ++i) {
      const double x = QbFromUnit(&draft_.axes[i], *KnotOf(mesh, vertex, i));
      point[i] = QbToUnit(&previous.model.axes[i], x);
    }
    QbSimplex simplex;
    QbLocate(&previous.mesh, point.data(), &simplex);
    values[vertex] =
        QbClamp(scale * QbInterpolate(&previous.mesh, &simplex, previous.values), -1e6, 1e6);
    if (vertex % 65536 == 65535) co_yield {};
  }
}

Task Planner::SolveValues() {
  for (Task task = Guess(order_.previous->frozen(), draft_.values); task.Resume();) co_yield {};
  Graph::Objective objective{.discount = order_.discount, .tolerance = 2e-3, .max_sweeps = 600};
  bool converged = false;
  if (order_.discount < 1 || std::ranges::any_of(samples_, &Sample::terminated)) {
    for (Task task = graph_.Solve(objective, draft_.values, converged); task.Resume();) co_yield {};
  }
  if (converged || order_.discount <= kSafeDiscount) co_return;
  problem_ = "The values do not converge at this discount, so the estimate uses 0.99 for now.";
  draft_.settings.discount = objective.discount = kSafeDiscount;
  std::ranges::fill(draft_.values, 0);
  for (Task task = graph_.Solve(objective, draft_.values, converged); task.Resume();) co_yield {};
}

Task Planner::SolveExplorer(const std::vector<float>& density, Draft& explorer) {
  const double spread = RewardSpread(samples_);
  std::vector<float> bonus;
  bonus.reserve(density.size());
  for (const float nearby : density) bonus.push_back(spread / std::sqrt(1 + 4 * nearby));
  explorer.settings.discount = std::min(order_.discount, kSafeDiscount);
  const Graph::Objective objective{explorer.settings.discount, bonus, 0.05, 48};
  for (Task task = Guess(order_.previous->explorer(), explorer.values); task.Resume();) co_yield {};
  bool converged = false;
  for (Task task = graph_.Solve(objective, explorer.values, converged); task.Resume();) co_yield {};
}

Task Planner::Run() {
  draft_ = ChooseFrame(order_.space, order_.witnesses);
  samples_ = ToSamples(draft_.view(), order_.witnesses);
  co_yield {};
  Thin(order_.space, 400 + order_.witnesses.size() / 3, order_.witnesses);
  const std::vector<Sample> chosen = ToSamples(draft_.view(), order_.witnesses);
  for (Task task = FitModel(chosen, samples_, draft_); task.Resume();) co_yield {};

  draft_.settings.discount = order_.discount;
  draft_.settings.outside_cost =
      RewardSpread(samples_) / (1 - std::min(order_.discount, kSafeDiscount));
  ChooseLevels(draft_);
  const QbPolicy unmeshed = draft_.view();
  LayMesh(samples_, order_.moves / QbGridSize(&unmeshed), draft_);
  const std::vector<float> density = SampleDensity(samples_, draft_.view().mesh);
  for (const float nearby : density) draft_.coverage.push_back(1 - std::exp(-2 * nearby));
  co_yield {};
  for (Task task = graph_.Build(draft_.view()); task.Resume();) co_yield {};

  Draft explorer = draft_;
  for (Task task = SolveValues(); task.Resume();) co_yield {};
  for (Task task = SolveExplorer(density, explorer); task.Resume();) co_yield {};
  result_ = Estimate::Open(order_.space, draft_.Pack(), explorer.Pack(), problem_);
}

size_t Planner::memory_bytes() const {
  return order_.witnesses.capacity() * sizeof(Witness) + samples_.capacity() * sizeof(Sample) +
         graph_.memory_bytes() + draft_.coverage.size() * 64;
}

}  // namespace qbound
