#pragma once

#include <deque>
#include <random>

#include "server/store/store.h"

namespace qbound {

// A quantity against the log's positions, in bounded memory: when it is full, neighbours are
// averaged.
class Curve {
 public:
  void Add(uint64_t position, double value);
  // Pairs of transitions and value.
  std::vector<std::array<double, 2>> points() const;

 private:
  struct Bin {
    uint64_t position = 0;
    uint64_t count = 0;
    double sum = 0;
  };

  std::vector<Bin> bins_;
  uint64_t bin_size_ = 1;
};

// What the page shows of a log, as the learners see it. It is derived from the log piece by piece,
// and only while somebody looks. Its size does not depend on the log's.
class LogDigest {
 public:
  // Reads on for a moment. A new syllabus needs a new digest.
  absl::Status CatchUp(Store& store);

  uint64_t position() const { return position_; }
  // Of the episodes that have ended.
  Curve returns() const;
  const Curve& rewards() const { return rewards_; }
  // States and actions, drawn evenly from the log.
  const std::vector<Point>& sample() const { return sample_; }

 private:
  // Transitions of which each starts where the one before ended. The log marks no episodes.
  struct Run {
    Point end;
    uint64_t first = 0;
    uint64_t last = 0;
    double reward = 0;
    bool terminated = false;
    uint64_t steps = 1;

    // Sampled points also form runs, by chance, but only short ones.
    bool episode() const { return steps >= (terminated ? 2 : 10); }
  };

  void Add(const Transition& step, int states);

  uint64_t position_ = 0;
  uint64_t seen_ = 0;
  std::deque<Run> runs_;  // the latest to move is first; there are several, as plants take turns
  Curve returns_;         // of those that have left `runs_`
  Curve rewards_;
  std::vector<Point> sample_;
  std::mt19937_64 random_;
};

}  // namespace qbound
