#pragma once

#include <algorithm>
#include <generator>
#include <optional>
#include <vector>

#include "server/parallel/parallel.h"

namespace qbound {

struct Pause {};

// A long computation written as a coroutine, which ends each slice with `co_yield {}`. It starts
// suspended, and its reference arguments must outlive it. One task runs another by
//   co_yield elements_of(Inner());
using Task = std::generator<Pause>;
using std::ranges::elements_of;

// A task that is under way.
class Job {
 public:
  explicit Job(Task task) : task_(std::move(task)) {}

  // Runs one slice. Returns false if the task has ended.
  bool Resume() {
    if (!at_) {
      at_.emplace(task_.begin());
    } else if (*at_ != task_.end()) {
      ++*at_;
    }
    return *at_ != task_.end();
  }

 private:
  Task task_;
  std::optional<std::ranges::iterator_t<Task>> at_;
};

// Runs jobs that share nothing that they change, side by side.
inline Task Together(std::vector<Job> jobs) {
  std::vector<char> going(jobs.size(), 1);
  while (std::ranges::contains(going, 1)) {
    ParallelFor(static_cast<int>(jobs.size()), 1, [&](int k, int) { going[k] = jobs[k].Resume(); });
    co_yield {};
  }
}

}  // namespace qbound
