#include "server/store/worker_pool.h"

#include "server/parallel/parallel.h"

namespace qbound {

WorkerPool::WorkerPool(int threads, bool background) {
  while (threads-- > 0) threads_.emplace_back([this, background] { Serve(background); });
}

void WorkerPool::Post(std::function<void()> task, Clock::time_point due) {
  {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    tasks_.emplace(due, std::move(task));
  }
  changed_.notify_one();
}

void WorkerPool::Stop() {
  decltype(tasks_) dropped;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    dropped.swap(tasks_);
  }
  changed_.notify_all();
  threads_.clear();
}

void WorkerPool::Serve(bool background) {
  if (background) GiveWay();
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (tasks_.empty()) {
      changed_.wait(lock);
    } else if (const Clock::time_point due = tasks_.begin()->first; due > Clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      auto task = tasks_.extract(tasks_.begin());
      // Another thread takes over the watch for the next task.
      if (!tasks_.empty()) changed_.notify_one();
      lock.unlock();
      task.mapped()();
      task = {};
      lock.lock();
    }
  }
}

}  // namespace qbound
