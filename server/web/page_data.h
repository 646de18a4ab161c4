#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "server/store/registry.h"
#include "server/web/log_digest.h"

namespace qbound {

// Answers the page's requests, in JSON. It changes no store. All work is done on one thread that
// gives way to queries, so that watching never delays a plant. Thread-safe.
class PageData {
 public:
  using Query = std::multimap<std::string, std::string>;

  explicit PageData(Registry& registry) : registry_(registry) {}

  // `subject` is stores, store, log, slice, band or traces.
  absl::StatusOr<std::string> Answer(const std::string& subject, const Query& query);

 private:
  absl::StatusOr<nlohmann::json> Gather(const std::string& subject, const Query& query,
                                        const Cancelled& cancelled);
  LogDigest& DigestOf(const Store& store);

  Registry& registry_;
  std::atomic<int> waiting_ = 0;
  std::map<int64_t, std::pair<Clock::time_point, LogDigest>> digests_;  // with their last use
  WorkerPool worker_{1, true};
};

}  // namespace qbound
