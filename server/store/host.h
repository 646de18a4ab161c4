#pragma once

#include <atomic>
#include <filesystem>

#include "server/store/worker_pool.h"
#include "storage/data_directory.h"

namespace qbound {

struct HostOptions {
  std::filesystem::path backup_dir;  // if empty, "backups" in the data directory
  // In a fleet: this server's number, and how it reaches the others.
  std::optional<uint32_t> shard;
  std::string proxy;
  std::string proxy_ca;
  int learner_threads = 2;
  int max_stores = 1024;
  int64_t max_clients = 1'000'000;  // a store
  size_t store_memory = size_t{2048} << 20;
  size_t server_memory = size_t{4096} << 20;
  Clock::duration snapshot_interval = std::chrono::seconds(60);
};

// Whether the caller has stopped waiting.
using Cancelled = std::function<bool()>;
// How often a wait asks.
inline constexpr std::chrono::milliseconds kCancellationPoll{50};

inline absl::Status GoOnUnless(const Cancelled& cancelled) {
  return cancelled() ? absl::CancelledError("the caller stopped waiting") : absl::OkStatus();
}

// What the stores of one server share.
struct Host {
  Host(HostOptions given, std::unique_ptr<storage::DataDirectory> opened)
      : options(std::move(given)),
        directory(std::move(opened)),
        learners(options.learner_threads, true) {}

  const HostOptions options;
  const std::unique_ptr<storage::DataDirectory> directory;
  std::atomic<size_t> queued_bytes = 0;  // waiting for the disk
  // What the learners are charged with; see budget.h.
  std::atomic<size_t> prover_bytes = 0;
  std::atomic<size_t> estimator_bytes = 0;
  std::atomic<size_t> stores = 0;
  std::atomic<bool> stopping = false;
  WorkerPool learners;
  WorkerPool writers{4, false};  // commit what control streams report
  WorkerPool loaders{8, false};  // more than the cores, so that a large store holds up no other
  WorkerPool chores{2, true};    // periodic snapshots, and opening failed stores again
  WorkerPool checkers{1, true};  // read whole logs, to find damage
};

}  // namespace qbound
