#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/frozen/policy.h"
#include "server/parallel/task.h"

namespace qbound {

// The transitions from one state and action to one successor, summed.
struct Tally {
  static constexpr uint64_t kEnded = ~uint64_t{0};

  uint64_t from;  // the key of the state and action, as in QbEntry
  uint64_t to;    // that of the next state alone, or kEnded
  double count;
  double reward;    // the mean
  double discount;  // the mean of discount^periods
  uint64_t dated;   // how many transitions there were when `count` was last aged
};

// The finite decision process whose chances are the observed frequencies.
class Table {
 public:
  struct Objective {
    double max_discount = 1;
    double bonus = 0;  // for an action that was tried once; it falls as 1 / sqrt(tries)
    // Of an action that was never tried. Infinitely bad keeps to the tried ones.
    double untried_value;
    double unvisited_value;  // of a state from which nothing was tried
    double tolerance;        // of the largest change in a sweep
  };

  // `actions` is the number of actions that a state has.
  Table(std::vector<Tally> tallies, uint64_t actions);

  // Gauss-Seidel value iteration. `entries` gives first guesses and gets the action values, with
  // rewards divided by `reward_scale`.
  Task Solve(Objective objective, double reward_scale, std::vector<QbEntry>& entries,
             bool& converged) const;

 private:
  // Under one objective, a pair of a state and an action is worth base + sum(weight * value).
  struct Prices {
    std::vector<double> bases;    // for each pair
    std::vector<double> weights;  // for each tally
  };

  Prices Price(const Objective& objective, double reward_scale) const;
  double ValueOf(uint32_t pair, const Prices& prices, std::span<const double> values) const;

  // The index of a state, or the number of states if nothing was tried from it.
  size_t Find(uint64_t key) const;

  std::vector<Tally> tallies_;  // in the order of their keys
  uint64_t actions_;
  std::vector<uint64_t> states_;         // their keys
  std::vector<uint32_t> first_pairs_;    // for each state, and then the end
  std::vector<uint32_t> first_tallies_;  // for each pair, and then the end
  std::vector<uint32_t> successors_;     // for each tally
};

}  // namespace qbound
