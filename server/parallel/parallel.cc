#include "server/parallel/parallel.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <latch>
#include <memory>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

namespace qbound {
namespace {

constexpr int kBackgroundNiceness = 5;
constexpr int kMostHelpers = 7;

// A helper that comes late finds nothing left, so the caller never waits for one to start.
class Loop {
 public:
  Loop(int count, int grain, absl::FunctionRef<void(int, int)> body)
      : count_(count), grain_(grain), body_(body), unfinished_(count) {}

  void Work() {
    for (int first; (first = next_.fetch_add(grain_)) < count_;) {
      const int end = std::min(first + grain_, count_);
      try {
        body_(first, end);
      } catch (...) {
        if (!failed_.test_and_set()) failure_ = std::current_exception();
      }
      unfinished_.count_down(end - first);
    }
  }

  void Wait() {
    // A thread sanitizer sees the first of these, but not what the second does in its library.
    while (!unfinished_.try_wait()) unfinished_.wait();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int count_;
  int grain_;
  absl::FunctionRef<void(int, int)> body_;
  std::atomic<int> next_ = 0;
  std::latch unfinished_;
  std::atomic_flag failed_;
  std::exception_ptr failure_;
};

}  // namespace

void ParallelFor(int count, int grain, absl::FunctionRef<void(int, int)> body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  static const int kHelpers =
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()) - 1, 1, kMostHelpers);
  static auto* const kPool = new Eigen::ThreadPool(kHelpers, /*allow_spinning=*/false);
  const auto loop = std::make_shared<Loop>(count, grain, body);
  for (int helpers = std::min(kHelpers, (count - 1) / grain); helpers > 0; --helpers) {
    kPool->Schedule([loop] {
      if (kPool->CurrentThreadId() < 0) return;  // a full queue hands the task back
      GiveWay();
      loop->Work();
    });
  }
  loop->Work();
  loop->Wait();
}

// On Linux, niceness belongs to a thread. The first thread's is the program's.
void GiveWay() {
  thread_local bool gives_way = false;
  if (std::exchange(gives_way, true)) return;
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + kBackgroundNiceness);
}

}  // namespace qbound
