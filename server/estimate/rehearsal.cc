#include "server/estimate/rehearsal.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/random.h"

namespace qbound {

#define kRealWeight 10.0
Rehearsal::Rehearsal(const QbPolicy& policy)
    : horizon_(static_cast<int>(QbClamp(3 / (1 - policy.settings->discount), 20,
                                        policy.settings->discount > 0.995 ? 500 : 200))),
      jolts_(1021) {
  SplitMix random(1);
  for (Unit& jolt : jolts_) {
    for (int i = 0; i < policy.model.states; ++i) {
      const double normal = random.Signed() + random.Signed() + random.Signed();
      jolt[i] = policy.model.axes[i].step > 0 ? 0 : policy.model.outputs[i].error * normal;
    }
  }
}

Rehearsal::Moment Rehearsal::Start(const Unit& state) {
  Moment moment{.path = {.weight = 1}};
  std::ranges::copy(state, moment.path.at);
  return moment;
}

double Rehearsal::Play(const QbPolicy& policy, Moment from, int take,
                       std::vector<Moment>* trace) const {
  const QbSettings& settings = *policy.settings;
  QbPath& path = from.path;
  double lately = 0;  // the reward of a period
  double outside = 0;
  for (int steps = 1; from.period < horizon_ && path.weight > 1e-3 && outside < 1; ++steps) {
    if (trace != nullptr) trace->push_back(from);
    const QbPath before = path;
    QbActInUnits(&policy, path.at);
    QbStep(&policy.model, settings.discount, &path);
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
  double mean = 0;
  for (int n = 0; n < std::ssize(takes); ++n) {
    mean += takes[n].weight * Play(policy, Start(takes[n].start), n);
  }
  return mean;
}

std::vector<Take> ChooseTakes(std::span<const Sample> samples, int count) {
  std::vector<const Sample*> firsts;
  for (const Sample& sample : samples) {
    if (sample.first) firsts.push_back(&sample);
  }
  const size_t real = std::min<size_t>(firsts.size(), count / 2);
  const size_t rest = count - real;
  std::vector<Take> takes;
  const auto add = [&](const Sample& sample, double weight, bool is_real) {
    Take& take = takes.emplace_back(Unit{}, weight / (rest + kRealWeight * real), is_real);
    std::copy_n(sample.inputs.begin(), take.start.size(), take.start.begin());
  };
  for (size_t n = 0; n < real; ++n) add(*firsts[n * firsts.size() / real], kRealWeight, true);
  for (size_t n = 0; n < rest; ++n)
    add(samples[(2 * n + 1) * samples.size() / (2 * rest)], 1, false);
  return takes;
}

}  // namespace qbound
