#pragma once

#include <atomic>
#include <filesystem>

#include "server/store/worker_pool.h"
#include "storage/data_directory.h"

namespace qbound {

struct HostOptions {
  std::filesystem::path backup_dir;  // if empty, "backups" in the data directory
  int learner_threads = 2;
  int max_stores = 1024;
  int64_t max_clients = 1'000'000;  // a store
  size_t store_memory = size_t{1024} << 20;
  size_t server_memory = size_t{4096} << 20;
  Clock::duration snapshot_interval = std::chrono::seconds(60);
};

// Whether the caller has stopped waiting.
using Cancelled = std::function<bool()>;
// How often a wait asks.
inline constexpr std::chrono::milliseconds kCancellationPoll{50};

// What the stores of one server share.
struct Host {
  Host(HostOptions given, std::unique_ptr<storage::DataDirectory> opened)
      : options(std::move(given)),
        directory(std::move(opened)),
        learners(options.learner_threads, true) {}

  const HostOptions options;
  const std::unique_ptr<storage::DataDirectory> directory;
  std::atomic<size_t> queued_bytes = 0;  // waiting for the disk
  std::atomic<size_t> memory_bytes = 0;  // held by learners
  WorkerPool learners;
  WorkerPool writers{4, false};  // commit what control streams report
  WorkerPool loaders{8, false};  // more than the cores, so that a large store holds up no other
  WorkerPool chores{2, true};    // periodic snapshots, and checking logs
};

}  // namespace qbound
