#include "server/estimate/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "server/estimate/anderson.h"
#include "server/parallel/halves.h"

namespace qbound {

Table::Table(std::span<const std::span<const Tally>> pairs, uint64_t actions) : actions_(actions) {
  first_moves_.push_back(0);
  for (const std::span<const Tally> tallies : pairs) {
    if (states_.empty() || states_.back() != tallies[0].from / actions_) {
      states_.push_back(tallies[0].from / actions_);
      first_pairs_.push_back(first_moves_.size() - 1);
    }
    first_moves_.push_back(first_moves_.back() + tallies.size());
  }
  first_pairs_.push_back(pairs.size());
  pairs_.resize(pairs.size());
  successors_.resize(first_moves_.back());
  chances_.resize(successors_.size());
  discounts_.resize(successors_.size());
  ParallelFor(static_cast<int>(pairs.size()), 8192, [&](int first, int end) {
    for (int k = first; k < end; ++k) {
      Pair& pair = pairs_[k] = {.key = pairs[k][0].from};
      for (const Tally& tally : pairs[k]) pair.count += tally.count;
      for (uint32_t move = first_moves_[k]; const Tally& tally : pairs[k]) {
        successors_[move] = Find(tally.to);
        discounts_[move] = tally.discount;
        chances_[move] = tally.count / pair.count;
        pair.reward += chances_[move++] * tally.reward;
      }
    }
  });
}

size_t Table::Find(uint64_t key) const {
  if (key < states_.size() && states_[key] == key) return key;  // as where every state was tried
  const auto found = std::ranges::lower_bound(states_, key);
  return found != states_.end() && *found == key ? found - states_.begin() : states_.size();
}

Interval Table::rewards() const {
  Interval hull;
  for (const Pair& pair : pairs_) hull = Hull(hull, {pair.reward, pair.reward});
  return hull;
}

size_t Table::CountStranded() const {
  std::vector<std::pair<uint32_t, uint32_t>> arrivals;  // to a state, from another
  for (uint32_t state = 0; state < states_.size(); ++state) {
    const uint32_t end = first_moves_[first_pairs_[state + 1]];
    for (uint32_t move = first_moves_[first_pairs_[state]]; move < end; ++move) {
      arrivals.emplace_back(successors_[move], state);
    }
  }
  std::ranges::sort(arrivals);
  std::vector<bool> free(states_.size());
  std::vector freed{static_cast<uint32_t>(states_.size())};
  for (size_t next = 0; next < freed.size(); ++next) {
    const uint32_t state = freed[next];
    for (auto at = std::ranges::lower_bound(arrivals, std::pair(state, 0U));
         at != arrivals.end() && at->first == state; ++at) {
      if (!free[at->second]) freed.push_back(at->second);
      free[at->second] = true;
    }
  }
  return states_.size() + 1 - freed.size();
}

// Under one objective a pair is worth Q = r + staying V + Σ weight V', with V of its own state.
// Solved for V = Q, that is base + Σ weight V' with both divided by 1 - staying, which spares the
// sweeps that would sum that series.
struct Table::Prices {
  double Worth(const Table& table, uint32_t pair, const double* values) const {
    double value = bases[pair];
    for (uint32_t move = table.first_moves_[pair]; move < table.first_moves_[pair + 1]; ++move) {
      value += weights[move] * values[table.successors_[move]];
    }
    return value;
  }

  std::vector<double> bases;     // for each pair
  std::vector<double> stayings;  // likewise
  std::vector<double> weights;   // for each move
  double untried_value;
  double most_discount = 0;
};

Table::Prices Table::Price(const Objective& objective, double reward_scale) const {
  Prices prices{.bases = std::vector<double>(pairs_.size()),
                .stayings = prices.bases,
                .weights = std::vector<double>(chances_.size()),
                .untried_value = objective.untried_value,
                .most_discount = std::min(std::ranges::max(discounts_), objective.max_discount)};
  for (uint32_t state = 0; state < states_.size(); ++state) {
    for (uint32_t pair = first_pairs_[state]; pair < first_pairs_[state + 1]; ++pair) {
      double& staying = prices.stayings[pair];
      for (uint32_t move = first_moves_[pair]; move < first_moves_[pair + 1]; ++move) {
        const double weight = chances_[move] * std::min(discounts_[move], objective.max_discount);
        const bool stays = successors_[move] == state && weight < 1 - 1e-6;
        (stays ? staying : prices.weights[move]) = weight;
      }
      const double repeats = 1 / (1 - staying);
      const double bonus = objective.bonus / std::sqrt(std::max(pairs_[pair].count, 1.0));
      prices.bases[pair] = repeats * (bonus + pairs_[pair].reward / reward_scale);
      for (uint32_t move = first_moves_[pair]; move < first_moves_[pair + 1]; ++move) {
        prices.weights[move] *= repeats;
      }
    }
  }
  return prices;
}

// Returns the largest change.
double Table::Sweep(const Prices& prices, bool backwards, std::span<double> values) const {
  std::array<double, 2> changes{};
  const auto sweep = [&](size_t first, size_t end, double* into) {
    double change = 0;
    for (size_t n = first; n < end; ++n) {
      const size_t state = backwards ? first + end - 1 - n : n;
      const bool all_tried = first_pairs_[state + 1] - first_pairs_[state] >= actions_;
      double value = all_tried ? -kInfinity : prices.untried_value;
      for (uint32_t pair = first_pairs_[state]; pair < first_pairs_[state + 1]; ++pair) {
        value = std::max(value, prices.Worth(*this, pair, into));
      }
      change = std::max(change, std::abs(value - std::exchange(into[state], value)));
    }
    changes[first == 0 ? 0 : 1] = change;
  };
  SweepInHalves(states_.size(), 1, successors_.size(), values, sweep);
  return std::ranges::max(changes);
}

Task Table::Solve(Objective objective, double reward_scale, std::vector<QbEntry>& entries,
                  bool& converged) const {
  Eigen::VectorXd values = Eigen::VectorXd::Constant(std::ssize(states_) + 1, -kInfinity);
  const std::span all(values.data(), states_.size() + 1);
  for (const QbEntry& entry : entries) {
    double& value = all[Find(entry.key / actions_)];
    value = std::max(value, entry.value);
  }
  for (double& value : all) value = std::isfinite(value) ? value : 0;
  all.back() = objective.unvisited_value;

  const Prices prices = Price(objective, reward_scale);
  // Without a discount there may be other fixed points, on which a mix could land.
  const bool contracts = prices.most_discount < 1;
  const size_t max_sweeps =
      std::clamp<size_t>(100'000'000 / successors_.size(), contracts ? 1000 : 200, 30'000);
  constexpr int kSweepsAStep = 4;
  Anderson anderson;
  size_t effort = 0;
  converged = false;
  for (size_t sweeps = 0; sweeps < max_sweeps && !converged; sweeps += kSweepsAStep) {
    const Eigen::VectorXd before = values;
    for (int k = 0; k < kSweepsAStep; ++k) {
      converged = Sweep(prices, k % 2 == 1, all) <= objective.tolerance;
    }
    if (!converged && contracts) anderson.Follow(before, values);
    effort += kSweepsAStep * successors_.size();
    if (effort < 8'000'000) continue;
    effort = 0;
    co_yield {};
  }
  entries.resize(pairs_.size());
  for (uint32_t state = 0; state < states_.size(); ++state) {
    for (uint32_t pair = first_pairs_[state]; pair < first_pairs_[state + 1]; ++pair) {
      const double worth = prices.Worth(*this, pair, all.data());
      entries[pair] = {pairs_[pair].key, std::lerp(worth, all[state], prices.stayings[pair])};
    }
  }
}

}  // namespace qbound
