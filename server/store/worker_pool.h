#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace qbound {

using Clock = std::chrono::steady_clock;

// Runs tasks in the order in which they fall due. Thread-safe.
class WorkerPool {
 public:
  // With `background`, its threads give way to all others, so that they never delay a query.
  WorkerPool(int threads, bool background);
  ~WorkerPool() { Stop(); }

  void Post(std::function<void()> task, Clock::time_point due = Clock::now());

  // Waits for the running tasks and drops the rest, and any that come later.
  void Stop();

 private:
  void Serve(bool background);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, std::function<void()>> tasks_;
  bool stopped_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace qbound
