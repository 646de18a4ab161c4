#include "server/estimate/rehearsal.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/estimate/random.h"

namespace qbound {
namespace {

// Where episodes began. Never empty.
std::vector<const Sample*> Firsts(std::span<const Sample> samples) {
  std::vector<const Sample*> firsts;
  for (const Sample& sample : samples) {
    if (sample.first) firsts.push_back(&sample);
  }
  if (firsts.empty()) firsts.push_back(&samples.front());
  return firsts;
}

}  // namespace

Rehearsal::Rehearsal(const QbPolicy& stage)
    : stage_(stage),
      horizon_(static_cast<int>(QbClamp(3 / (1 - stage.settings->discount), 20,
                                        stage.settings->discount > 0.995 ? 500 : 200))),
      jolts_(1021) {
  SplitMix random(1);
  for (Unit& jolt : jolts_) {
    for (int i = 0; i < stage.model.states; ++i) {
      const double normal = random.Signed() + random.Signed() + random.Signed();
      jolt[i] = stage.model.axes[i].step > 0 ? 0 : stage.model.outputs[i].error * normal;
    }
  }
}

Rehearsal::Moment Rehearsal::Start(const Unit& state) {
  Moment moment{.path = {.weight = 1}};
  std::ranges::copy(state, moment.path.at);
  return moment;
}

void Rehearsal::Act(const QbPolicy& policy, double* point) const {
  if (policy.model.axes == stage_.model.axes) return QbActInUnits(&policy, point);
  Unit own = Reframe(stage_.model, point, policy.model);
  QbActInUnits(&policy, own.data());
  // Every frame has the whole range of the actions.
  std::copy_n(&own[policy.model.states], policy.model.actions, point + policy.model.states);
}

double Rehearsal::Play(const QbPolicy& policy, Moment from, int take,
                       std::vector<Moment>* trace) const {
  const QbSettings& settings = *stage_.settings;
  QbPath& path = from.path;
  double lately = 0;  // the reward of a period
  double outside = 0;
  for (int steps = 1; from.period < horizon_ && path.weight > 1e-3 && outside < 1; ++steps) {
    if (trace != nullptr) trace->push_back(from);
    const QbPath before = path;
    Act(policy, path.at);
    QbStep(&stage_.model, settings.discount, &path);
    lately += ((path.reward - before.reward) / before.weight - lately) / std::min(steps, 10);
    const Unit& jolt = jolts_[(take * 211 + from.period++) % jolts_.size()];
    outside = 0;
    for (int i = 0; i < policy.model.states; ++i) {
      path.at[i] += jolt[i];
      if (!policy.model.axes[i].periodic) outside += std::max(std::abs(path.at[i]) - 1, 0.0);
    }
  }
  // The rest is taken to go on as it did lately, but beyond the mesh nothing is to be trusted.
  const double periods = std::min<double>(1 / (1 - settings.discount), horizon_);
  return path.reward + path.weight * (lately * periods - 5 * settings.outside_cost * outside);
}

double Rehearsal::Play(const QbPolicy& policy, std::span<const Take> takes) const {
  std::vector<double> shares(takes.size());
  ParallelFor(static_cast<int>(takes.size()), 6, [&](int first, int end) {
    for (int n = first; n < end; ++n) {
      shares[n] = takes[n].weight * Play(policy, Start(takes[n].start), n);
    }
  });
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

std::vector<Take> ChooseTakes(std::span<const Sample> samples, const QbPolicy& policy, int count) {
  const QbModel& model = policy.model;
  const int moving = model.states - model.parameters;
  const std::vector<const Sample*> firsts = Firsts(samples);
  const size_t half = count / 2;
  SplitMix random(2);
  std::vector<Take> takes(2 * half);
  const auto place = [&](Take& take, int i, const Sample& sample, double factor, bool own_centre) {
    Unit centre;
    QbSetPoint(&policy, own_centre ? take.start.data() : Unit{}.data(), centre.data());
    const auto wrap = [&](double z) { return model.axes[i].periodic ? QbWrap(z) : z; };
    take.start[i] = wrap(centre[i] + factor * wrap(sample.inputs[i] - centre[i]));
  };
  for (size_t n = 0; n < half; ++n) {
    takes[n].weight = 0.85 / half;
    takes[half + n].weight = 0.15 / half;
    for (int i = moving; i < model.states; ++i) {
      takes[n].start[i] = takes[half + n].start[i] = random.Signed();
    }
    for (int i = 0; i < moving; ++i) {
      if (n < firsts.size()) {
        place(takes[n], i, *firsts[std::max(n, n * firsts.size() / half)], 1, false);
      } else {  // there were few episodes, so their coordinates are mixed and mirrored
        const Sample& first = *firsts[static_cast<size_t>(random.Uniform() * firsts.size())];
        place(takes[n], i, first, random.Uniform() < 0.5 ? -1.2 : 1.2, false);
      }
      place(takes[half + n], i, samples[(2 * n + 1) * samples.size() / (2 * half)],
            0.8 * std::pow(0.5, n % 4), true);
    }
  }
  return takes;
}

Task Audition(const QbPolicy& incumbent, QbPolicy challenger, std::span<const Sample> samples,
              int count, bool& incumbent_wins) {
  const Rehearsal rehearsal(challenger);
  const std::vector<const Sample*> firsts = Firsts(samples);
  double lead = 0;
  double squares = 0;
  for (int n = 0; n < count; ++n) {
    const Sample& sample =
        n % 4 == 3 ? samples[n * samples.size() / count] : *firsts[n * firsts.size() / count];
    Unit start{};
    std::copy_n(sample.inputs.begin(), challenger.model.states, start.begin());
    std::array<double, 2> returns{};
    ParallelFor(2, 1, [&](int k, int) {
      returns[k] = rehearsal.Play(k == 0 ? incumbent : challenger, Rehearsal::Start(start), n);
    });
    const double gap = returns[0] - returns[1];
    lead += gap / count;
    squares += gap * gap / count;
    co_yield {};
  }
  const double standard_error = std::sqrt(std::max(squares - lead * lead, 0.0) / (count - 1));
  incumbent_wins = lead > standard_error + 0.02 * challenger.settings->outside_cost;
}

}  // namespace qbound
