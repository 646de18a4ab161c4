#include "server/estimate/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/space/interval.h"

namespace qbound {

Table::Table(std::vector<Tally> tallies, uint64_t actions)
    : tallies_(std::move(tallies)), actions_(actions) {
  std::ranges::sort(tallies_, {}, [](const Tally& t) { return std::pair(t.from, t.to); });
  for (size_t n = 0; n < tallies_.size(); ++n) {
    const uint64_t key = tallies_[n].from / actions_;
    if (states_.empty() || states_.back().key != key) states_.push_back({key, n, n});
    ++states_.back().end;
  }
  for (const Tally& tally : tallies_) successors_.push_back(Find(tally.to));
}

size_t Table::Find(uint64_t key) const {
  const auto found = std::ranges::lower_bound(states_, key, {}, &State::key);
  return found != states_.end() && found->key == key ? found - states_.begin() : states_.size();
}

double Table::Backup(const State& state, const Objective& objective, double reward_scale,
                     std::span<const double> values, std::vector<QbEntry>* entries) const {
  double best = -kInfinity;
  uint64_t tried = 0;
  for (size_t n = state.first; n < state.end; ++tried) {
    const uint64_t key = tallies_[n].from;
    double count = 0;
    double sum = 0;
    for (; n < state.end && tallies_[n].from == key; ++n) {
      const Tally& tally = tallies_[n];
      const double discount = std::min(tally.discount, objective.max_discount);
      count += tally.count;
      sum += tally.count * (tally.reward / reward_scale + discount * values[successors_[n]]);
    }
    const double value =
        sum / count + (objective.bonus > 0 ? objective.bonus / std::sqrt(std::max(count, 1.0)) : 0);
    if (entries != nullptr) entries->push_back({key, value});
    best = std::max(best, value);
  }
  return tried < actions_ ? std::max(best, objective.untried_value) : best;
}

Task Table::Solve(Objective objective, double reward_scale, std::vector<QbEntry>& entries,
                  bool& converged) const {
  std::vector<double> values(states_.size() + 1, -kInfinity);
  for (const QbEntry& entry : entries) {
    double& value = values[Find(entry.key / actions_)];
    value = std::max(value, entry.value);
  }
  for (double& value : values) value = std::isfinite(value) ? value : 0;
  values.back() = objective.unvisited_value;

  const size_t max_sweeps = std::clamp<size_t>(100'000'000 / tallies_.size(), 200, 30'000);
  size_t effort = 0;
  converged = false;
  for (size_t sweep = 0; sweep < max_sweeps && !converged; ++sweep) {
    double change = 0;
    for (size_t n = 0; n < states_.size(); ++n) {
      const size_t s = sweep % 2 == 0 ? n : states_.size() - 1 - n;
      const double value = Backup(states_[s], objective, reward_scale, values, nullptr);
      change = std::max(change, std::abs(value - std::exchange(values[s], value)));
    }
    converged = change <= objective.tolerance;
    effort += tallies_.size();
    if (effort < 1'000'000) continue;
    effort = 0;
    co_yield {};
  }
  entries.clear();
  for (const State& state : states_) Backup(state, objective, reward_scale, values, &entries);
}

}  // namespace qbound
