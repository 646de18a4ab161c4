#pragma once

#include "server/frozen/layout.h"
#include "server/store/evidence/evidence.h"
#include "server/store/evidence/tally.h"

namespace qbound {

// The server's side of a Verify stream. It leads the caller's simulator through the episodes.
class TrialSession {
 public:
  // Sets `reply` to the first reset.
  static absl::StatusOr<TrialSession> Begin(std::shared_ptr<Store> store, v1::Trial trial,
                                            v1::VerifyResponse& reply);

  // Takes the observation that the last reply asked for. Not after one with evidence.
  absl::Status Step(const v1::VerifyRequest& request, const Cancelled& cancelled,
                    v1::VerifyResponse& reply);

 private:
  TrialSession(std::shared_ptr<Store> store, std::shared_ptr<const View> view, v1::Trial trial,
               Tally tally, uint64_t transitions);

  absl::Status Observe(const v1::VerifyRequest& request);
  absl::Status Choose(v1::VerifyResponse::Step& step);
  absl::Status Conclude(const Cancelled& cancelled, v1::Evidence& evidence);

  std::shared_ptr<Store> store_;
  std::shared_ptr<const View> view_;
  v1::Trial trial_;
  Tally tally_;
  uint64_t transitions_;  // in the log, when the version was taken
  std::vector<QbDimension> axes_;
  std::vector<EpisodeEnds> ends_;
  bool resetting_ = true;
  Tally::Row row_;  // the last one, and then with the action that follows it
};

}  // namespace qbound
