#include "server/estimate/incentive.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/mesh.h"
#include "server/parallel/parallel.h"

namespace qbound {
namespace {

constexpr double kEnvelopeCost = 10;  // of a period outside it, against the largest bonus

// How much the choice of action alone changes the reward at a typical state, endings apart.
double CostOfActing(std::span<const Sample> samples, const Draft& draft) {
  const QbPolicy policy = draft.view();
  std::vector<double> ranges{0};
  for (size_t n = 0; n < samples.size(); n += samples.size() / 16 + 1) {
    Interval rewards = kNothing;
    for (int a = 0; a < QbGridSize(&policy); ++a) {
      QbPath path{.weight = 1};
      std::copy_n(samples[n].inputs.begin(), draft.states, path.at);
      QbGridAction(&policy, a, path.at);
      QbStep(&policy.model, 1, &path);
      if (path.weight == 1) rewards = Hull(rewards, {path.reward, path.reward});
    }
    if (!rewards.empty()) ranges.push_back(rewards.width());
  }
  std::ranges::sort(ranges);
  return ranges[ranges.size() / 2];
}

// Visits to the cells of a coarse grid on each pair of axes. A goal usually concerns few axes, and
// these grids can be swept long before the whole space can.
class PairVisits {
 public:
  PairVisits(std::span<const Sample> samples, int states)
      : states_(states), novelty_(states * states * kPairBins * kPairBins) {
    for (const Sample& sample : samples) {
      ForCells(sample.inputs.data(), [&](int cell) { novelty_[cell] += sample.weight; });
    }
    for (double& visits : novelty_) visits = 1 / std::sqrt(1 + visits);
  }

  // From 0 to 1.
  double Novelty(const double* state) const {
    double sum = 0;
    ForCells(state, [&](int cell) { sum += novelty_[cell]; });
    return 2 * sum / std::max(states_ * (states_ - 1), 1);
  }

 private:
  static constexpr int kPairBins = 7;

  template <typename Visit>
  void ForCells(const double* state, Visit visit) const {
    std::array<int, kQbMaxStates> bins{};
    for (int i = 0; i < states_; ++i) {
      bins[i] = static_cast<int>(QbClamp((state[i] + 1) / 2 * kPairBins, 0, kPairBins - 1));
      for (int j = 0; j < i; ++j)
        visit(((i * states_ + j) * kPairBins + bins[i]) * kPairBins + bins[j]);
    }
  }

  int states_;
  std::vector<double> novelty_;
};

}  // namespace

bool Aimless(const QbModel& model) {
  const auto is_state = [&](int input) {
    return input % (model.states + model.actions) < model.states;
  };
  const int ends = 2 * model.states + model.actions - model.parameters;
  for (const QbInstruction& step : std::span(model.program, model.program_length)) {
    if (step.code == kQbPushInput && step.input != ends && is_state(step.input)) return false;
  }
  for (const int index : {kQbReward, kQbEnding}) {
    const QbOutput& output = model.outputs[model.states + index];
    const QbNode& root = model.nodes[output.root];
    if (root.input >= 0 || root.value != 0) return false;
    for (int t = output.first_term; t < output.end_term; ++t) {
      for (const int f : model.terms[t].factors) {
        if (f > 0 && is_state(model.factors[f - 1].input)) return false;
      }
    }
  }
  return true;
}

bool InEnvelope(const Space& space, const QbModel& model, const double* state) {
  for (int i = 0; i < model.states - model.parameters; ++i) {
    const Axis& axis = space.axes[i];
    if (axis.envelope == kEverything) continue;
    const double z = axis.discrete() ? QbClamp(state[i], -1, 1) : state[i];
    if (!axis.envelope.Contains(axis.Decode(QbFromUnit(&model.axes[i], z)))) return false;
  }
  return true;
}

double RewardSpread(std::span<const Sample> samples, const Draft& draft) {
  std::vector<double> rewards;
  for (const Sample& s : samples) {
    if (!s.terminated) rewards.push_back(s.reward);
  }
  if (rewards.empty()) return 0.01;
  std::ranges::sort(rewards);
  // The median shortfall does not grow when the explorer strays, as a variance would.
  const double median = rewards[rewards.size() / 2];
  const double spread = rewards.back() - median + 3 * CostOfActing(samples, draft);
  if (spread > 1e-3 * std::abs(median)) return spread;
  // All that tells such a plant's states apart is when the episode ends, which must still count.
  return median != 0 ? 0.8 * std::abs(median) : 0.01;
}

std::vector<float> ExplorationBonus(const Space& space, const Draft& draft,
                                    std::span<const Sample> samples, std::span<const float> density,
                                    double spread) {
  // A logarithm still rises well away from the data, and so draws the explorer outwards.
  const auto familiarity = [](float nearby) { return std::log1p(1e3F * nearby); };
  const double most = std::max(familiarity(std::ranges::max(density)), 1.0F);
  const QbModel model = draft.view().model;
  const QbMesh mesh = draft.view().mesh;
  Box inside;
  for (int i = 0; i < draft.states; ++i) {
    const Axis& axis = space.axes[i];
    inside[i] = axis.kind == Axis::Kind::kContinuous
                    ? Interval{QbToUnit(&draft.axes[i], axis.range.lo) - 1e-6,
                               QbToUnit(&draft.axes[i], axis.range.hi) + 1e-6}
                    : kEverything;
  }
  const int moving = draft.states - draft.parameters;
  const PairVisits pairs(samples, moving);
  const double pair_share = moving > 2 ? 0.7 : 0;
  std::vector<float> bonus(density.size());
  ParallelFor(static_cast<int>(density.size()), 4096, [&](int first, int end) {
    for (int vertex = first; vertex < end; ++vertex) {
      const Unit state = VertexAt(mesh, vertex);
      if (!InEnvelope(space, model, state.data())) {
        bonus[vertex] = -kEnvelopeCost * spread;
        continue;
      }
      bool wanted = true;
      for (int i = 0; i < draft.states; ++i) wanted &= inside[i].Contains(state[i]);
      if (!wanted) continue;
      const double novelty = 1 - familiarity(density[vertex]) / most;
      bonus[vertex] = spread * std::lerp(novelty, pairs.Novelty(state.data()), pair_share);
    }
  });
  return bonus;
}

}  // namespace qbound
