#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "server/frozen/policy.h"
#include "server/parallel/task.h"
#include "server/space/interval.h"

namespace qbound {

// The transitions from one state and action to one successor, summed.
struct Tally {
  static constexpr uint64_t kEnded = ~uint64_t{0};

  void Count(double weight, double step_reward, double step_discount) {
    const double share = weight / (count += weight);
    reward = std::lerp(reward, step_reward, share);
    discount = std::lerp(discount, step_discount, share);
  }

  // Whether an archive may hold it.
  bool sound() const {
    return 1e-100 <= count && count <= 0x1p64 && std::isfinite(reward) && 0 <= discount &&
           discount <= 1;
  }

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

  // Each of `pairs` has the tallies of one state and action, and they are in the order of their
  // keys. `actions` is the number of actions that a state has.
  Table(std::span<const std::span<const Tally>> pairs, uint64_t actions);

  // Holds 0, and the mean reward of every pair.
  Interval rewards() const;

  // The states from which no actions ever lead to an ending, or to a state that was not tried.
  size_t CountStranded() const;

  // Gauss-Seidel value iteration. `entries` gives first guesses and gets the action values, with
  // rewards divided by `reward_scale`.
  Task Solve(Objective objective, double reward_scale, std::vector<QbEntry>& entries,
             bool& converged) const;

 private:
  struct Pair {
    uint64_t key;
    double count;
    double reward;  // the mean
  };
  struct Prices;

  Prices Price(const Objective& objective, double reward_scale) const;
  double Sweep(const Prices& prices, bool backwards, std::span<double> values) const;

  // The index of a state, or the number of states if nothing was tried from it.
  size_t Find(uint64_t key) const;

  uint64_t actions_;
  std::vector<uint64_t> states_;       // their keys
  std::vector<uint32_t> first_pairs_;  // for each state, and then the end
  std::vector<Pair> pairs_;
  std::vector<uint32_t> first_moves_;  // for each pair, and then the end
  // For each move, of which a tally makes one.
  std::vector<uint32_t> successors_;
  std::vector<double> chances_;
  std::vector<double> discounts_;
};

}  // namespace qbound
