#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "qbound/v1/model.pb.h"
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
  // What is remembered of a store that somebody has looked at.
  struct Notes {
    Clock::time_point used;
    std::weak_ptr<const Syllabus> syllabus;  // that the rest belongs to
    LogDigest digest;
    v1::DiagnoseResponse diagnosis;
    uint64_t diagnosed = 0;  // the log's size then
    Clock::time_point diagnosed_at;
  };

  static absl::Status Rediagnose(Store& store, Notes& notes, const Cancelled& cancelled);
  absl::StatusOr<nlohmann::json> Gather(const std::string& subject, const Query& query,
                                        const Cancelled& cancelled);
  Notes& NotesOn(const Store& store);

  Registry& registry_;
  std::atomic<int> waiting_ = 0;
  std::map<int64_t, Notes> notes_;  // by the store's number
  WorkerPool worker_{1, true};
};

}  // namespace qbound
