#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <map>
#include <mutex>

#include "server/store/registry.h"

namespace qbound {

// The server's Prometheus metrics. docs/operations.md says which to watch. Thread-safe.
class Metrics {
 public:
  Metrics();

  // `method` must be a literal. A stream counts each of its requests.
  void Observe(const char* method, absl::StatusCode code, Clock::duration took);

  // In the text format, with the stores as they are now.
  std::string Expose(Registry& registry, int streams) const;

 private:
  prometheus::Registry calls_;
  prometheus::Family<prometheus::Counter>& counts_;
  prometheus::Family<prometheus::Histogram>& latencies_;
  std::mutex mutex_;
  std::map<std::pair<const char*, absl::StatusCode>,
           std::pair<prometheus::Counter*, prometheus::Histogram*>>
      series_;
};

}  // namespace qbound
