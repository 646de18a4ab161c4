#pragma once

#include <algorithm>
#include <coroutine>
#include <utility>
#include <vector>

#include "server/parallel/parallel.h"

namespace qbound {

// A long computation written as a coroutine, which ends each slice with `co_yield {}`. It starts
// suspended, and its reference arguments must outlive it. One task runs another by
//   for (Task inner = Inner(); inner.Resume();) co_yield {};
class [[nodiscard]] Task {
 public:
  struct Pause {};

  struct promise_type {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Pause) { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs one slice. Returns false if the task has ended.
  bool Resume() {
    if (!handle_.done()) handle_.resume();
    return !handle_.done();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

// Runs tasks that share nothing that they change, side by side.
inline Task Together(std::vector<Task> tasks) {
  std::vector<char> going(tasks.size(), 1);
  while (std::ranges::count(going, 1) > 0) {
    ParallelFor(static_cast<int>(tasks.size()), 1,
                [&](int k, int) { going[k] = tasks[k].Resume(); });
    co_yield {};
  }
}

}  // namespace qbound
