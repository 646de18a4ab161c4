#include "server/estimate/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/space/interval.h"

namespace qbound {

Table::Table(std::vector<Tally> tallies, uint64_t actions)
    : tallies_(std::move(tallies)), actions_(actions) {
  const auto key = [](const Tally& t) { return std::pair(t.from, t.to); };
  if (!std::ranges::is_sorted(tallies_, {}, key)) std::ranges::sort(tallies_, {}, key);
  for (uint32_t n = 0; n < tallies_.size(); ++n) {
    if (n > 0 && tallies_[n].from == tallies_[n - 1].from) continue;
    if (states_.empty() || states_.back() != tallies_[n].from / actions_) {
      states_.push_back(tallies_[n].from / actions_);
      first_pairs_.push_back(first_tallies_.size());
    }
    first_tallies_.push_back(n);
  }
  first_pairs_.push_back(first_tallies_.size());
  first_tallies_.push_back(tallies_.size());
  for (const Tally& tally : tallies_) successors_.push_back(Find(tally.to));
}

size_t Table::Find(uint64_t key) const {
  if (key < states_.size() && states_[key] == key) return key;  // as where every state was tried
  const auto found = std::ranges::lower_bound(states_, key);
  return found != states_.end() && *found == key ? found - states_.begin() : states_.size();
}

Table::Prices Table::Price(const Objective& objective, double reward_scale) const {
  Prices prices;
  for (size_t pair = 0; pair + 1 < first_tallies_.size(); ++pair) {
    const std::span outcomes(tallies_.begin() + first_tallies_[pair],
                             tallies_.begin() + first_tallies_[pair + 1]);
    double count = 0;
    for (const Tally& tally : outcomes) count += tally.count;
    double base = objective.bonus / std::sqrt(std::max(count, 1.0));
    for (const Tally& tally : outcomes) {
      base += tally.count / count * (tally.reward / reward_scale);
      prices.weights.push_back(tally.count / count *
                               std::min(tally.discount, objective.max_discount));
    }
    prices.bases.push_back(base);
  }
  return prices;
}

double Table::ValueOf(uint32_t pair, const Prices& prices, std::span<const double> values) const {
  double value = prices.bases[pair];
  for (uint32_t n = first_tallies_[pair]; n < first_tallies_[pair + 1]; ++n) {
    value += prices.weights[n] * values[successors_[n]];
  }
  return value;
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

  const Prices prices = Price(objective, reward_scale);
  const size_t max_sweeps = std::clamp<size_t>(100'000'000 / tallies_.size(), 200, 30'000);
  size_t effort = 0;
  converged = false;
  for (size_t sweep = 0; sweep < max_sweeps && !converged; ++sweep) {
    double change = 0;
    for (size_t n = 0; n < states_.size(); ++n) {
      const size_t s = sweep % 2 == 0 ? n : states_.size() - 1 - n;
      const bool all_tried = first_pairs_[s + 1] - first_pairs_[s] >= actions_;
      double value = all_tried ? -kInfinity : objective.untried_value;
      for (uint32_t pair = first_pairs_[s]; pair < first_pairs_[s + 1]; ++pair) {
        value = std::max(value, ValueOf(pair, prices, values));
      }
      change = std::max(change, std::abs(value - std::exchange(values[s], value)));
    }
    converged = change <= objective.tolerance;
    effort += tallies_.size();
    if (effort < 1'000'000) continue;
    effort = 0;
    co_yield {};
  }
  entries.clear();
  for (uint32_t pair = 0; pair < prices.bases.size(); ++pair) {
    entries.push_back({tallies_[first_tallies_[pair]].from, ValueOf(pair, prices, values)});
  }
}

}  // namespace qbound
