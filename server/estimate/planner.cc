#include "server/estimate/planner.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/incentive.h"
#include "server/estimate/mesh.h"
#include "server/estimate/method.h"
#include "server/estimate/model.h"
#include "server/estimate/probes.h"
#include "server/estimate/regulator.h"
#include "server/estimate/rehearsal.h"

namespace qbound {
namespace {

// Where waiting is free, an undiscounted plan has no reason ever to set out.
constexpr double kImpatientDiscount = 0.99999;
// An undiscounted value beyond so many of the largest reward is taken for an infinite one.
constexpr double kEndless = 5000;

// The levels of each action axis that the plan considers: a few dozen combinations at most.
void ChooseLevels(double moves, Draft& draft) {
  const int afforded = static_cast<int>(std::pow(moves, 1.0 / draft.size()) / 8) | 1;
  const int continuous =
      draft.actions() == 1 ? std::clamp(afforded, 5, 33) : std::clamp(afforded, 3, 7);
  int size = 1;
  for (int a = 0; a < draft.actions(); ++a) {
    const double step = draft.axes[draft.states + a].step;

    size *= draft.settings.levels[a] =
        step > 0 ? static_cast<int>(std::min(std::round(2 / step) + 1, 64.0)) : continuous;
  }
  while (size > 64) {
    int64_t& most = *std::ranges::max_element(draft.settings.levels);
    size = size / most * (most - 1);
    --most;
  }
}

// With three or more states even the finest mesh misses detail, which a few periods of search at
// query time make up for. That is affordable for a few discrete actions, and is put off until the
// mesh has stopped being the cheaper remedy.
int ChooseDepth(double moves, const Draft& draft) {
  const QbPolicy policy = draft.view();
  const bool few = QbGridSize(&policy) <= 4 &&
                   std::ranges::all_of(std::span(draft.axes).subspan(draft.states), &QbAxis::step);
  return few && draft.states >= 3 && moves >= 4e5 ? 3 : 1;
}

}  // namespace

// The previous set-point, or else the origin, where costs usually have their kinks.
Unit Planner::Anchor() const {
  const QbPolicy& previous = order_.previous->frozen();
  if (previous.values != nullptr && previous.settings->regulator.radius > 0) {
    return Reframe(previous.model, previous.settings->regulator.centre, draft_.view().model);
  }
  Unit origin{};
  for (int i = 0; i < draft_.states; ++i) origin[i] = QbToUnit(&draft_.axes[i], 0);
  return origin;
}

void Planner::Guess(const QbPolicy& previous, std::vector<float>& values) const {
  const QbModel model = draft_.view().model;
  const QbMesh mesh = draft_.view().mesh;
  values.assign(CountVertices(mesh), 0);
  if (previous.values == nullptr) return;
  const double scale = previous.settings->reward_scale / draft_.settings.reward_scale;
  ParallelFor(static_cast<int>(values.size()), 4096, [&](int first, int end) {
    for (int vertex = first; vertex < end; ++vertex) {
      const Unit point = Reframe(model, VertexAt(mesh, vertex).data(), previous.model);
      QbSimplex simplex;
      QbLocate(&previous.mesh, point.data(), &simplex);
      values[vertex] =
          QbClamp(scale * QbInterpolate(&previous.mesh, &simplex, previous.values), -1e6, 1e6);
    }
  });
}

Task Planner::SolveValues() {
  Guess(order_.previous->frozen(), draft_.values);
  co_yield {};
  Graph::Objective objective{.discount = draft_.settings.discount,
                             .outside_cost = draft_.settings.outside_cost,
                             .tolerance = 2e-3,
                             .max_sweeps = 600};
  bool converged = false;
  if (order_.discount < 1 || std::ranges::any_of(samples_, &Sample::terminated)) {
    co_yield elements_of(graph_.Solve(objective, draft_.values, converged));
  }
  for (size_t v = 0; v < draft_.values.size() && order_.discount == 1; ++v) {
    converged &= draft_.coverage[v] * std::abs(draft_.values[v]) < kEndless;
  }
  if (converged || order_.discount <= kSafeDiscount) co_return;
  problem_ = kDivergence;
  draft_.settings.discount = objective.discount = kSafeDiscount;
  std::ranges::fill(draft_.values, 0);
  co_yield elements_of(graph_.Solve(objective, draft_.values, converged));
}

Task Planner::SolveExplorer(const std::vector<float>& density, Draft& explorer) {
  // Once there is an aim curiosity fades, so that the model is not spent on remote regions.
  double transitions = 0;
  for (const Sample& sample : samples_) transitions += sample.weight;
  const double curiosity =
      Aimless(draft_.view().model) ? 1 : std::clamp(1000 / transitions, 0.25, 1.0);
  const std::vector<float> bonus =
      ExplorationBonus(lifted_, draft_, samples_, density, curiosity * spread_);
  explorer.settings.discount = std::min(order_.discount, kSafeDiscount);
  explorer.settings.outside_cost = 0;
  const Graph::Objective objective{explorer.settings.discount, explorer.settings.outside_cost,
                                   bonus, 0.05, 48};
  Guess(order_.previous->explorer(), explorer.values);
  co_yield {};
  bool converged = false;
  co_yield elements_of(graph_.Solve(objective, explorer.values, converged));
}

// Chooses the frame, and fits the model.
Task Planner::Identify() {
  std::vector<Witness>& witnesses = order_.witnesses;
  const auto lifted = [&] {
    std::vector<Witness> copy = witnesses;
    for (Transition& t : copy) t = Lift(order_.space, t, t.position);
    return copy;
  };
  draft_ = ChooseFrame(lifted_, lifted());
  DeclareReward(lifted_, order_.reward, draft_);
  samples_ = ToSamples(draft_.view(), lifted());
  co_yield {};
  const size_t stale = std::ranges::count_if(witnesses, kIsStale);
  const size_t spared = stale > 0 ? std::min<size_t>(witnesses.size() - stale, 1000) : 0;
  Thin(order_.space, 400 + witnesses.size() / 3, spared, witnesses);
  co_yield elements_of(FitModel(ToSamples(draft_.view(), lifted()), draft_));
}

Task Planner::Run() {
  co_yield elements_of(Identify());
  const bool free = draft_.outputs[draft_.states + kQbReward].hi >= 0;
  draft_.settings.discount = free && order_.discount == 1 ? kImpatientDiscount : order_.discount;
  ChooseLevels(order_.moves, draft_);
  spread_ = RewardSpread(samples_, draft_);
  draft_.settings.outside_cost = .2 * spread_ / (1 - std::min(order_.discount, kSafeDiscount));
  const QbPolicy unmeshed = draft_.view();
  const double moves =
      Aimless(unmeshed.model) ? std::min(order_.moves, 8000 + order_.moves / 8) : order_.moves;
  LayMesh(ChooseProbes(samples_, draft_, order_.previous->frozen()), Anchor(),
          moves / QbGridSize(&unmeshed), draft_);
  const std::vector<float> density = SampleDensity(samples_, draft_);
  for (const float nearby : density) draft_.coverage.push_back(1 - std::exp(-2 * nearby));
  co_yield {};
  co_yield elements_of(graph_.Build(draft_.view()));

  Draft explorer = draft_;
  co_yield elements_of(SolveValues());

  const int takes = static_cast<int>(std::clamp(order_.moves / 4000, 12.0, 48.0));
  co_yield elements_of(AddRegulator(samples_, takes, draft_));
  co_yield elements_of(SolveExplorer(density, explorer));
  draft_.settings.depth = ChooseDepth(moves, draft_);

  const Estimate& previous = *order_.previous;
  bool stays = false;
  if (!previous.empty() && previous.problem() == problem_ && !Aimless(previous.frozen().model)) {
    co_yield elements_of(Audition(previous.frozen(), draft_.view(), samples_, takes, stays));
  }
  result_ = Estimate::Open(
      order_.space,
      stays ? std::vector(previous.image().begin(), previous.image().end()) : draft_.Pack(),
      explorer.Pack(), problem_);
}

size_t Planner::memory_bytes() const {
  return order_.witnesses.capacity() * sizeof(Witness) + samples_.capacity() * sizeof(Sample) +
         graph_.memory_bytes() + draft_.coverage.size() * kBytesPerVertex;
}

}  // namespace qbound
