#pragma once

#include <vector>

#include "qbound/v1/verify.pb.h"
#include "server/store/spec/syllabus.h"

namespace qbound {

// Counts a trial's steps into evidence: returns, violations and the worst traces. Its memory does
// not grow with the steps.
class Tally {
 public:
  using Row = v1::Evidence::Trace::Row;

  // The trial has its defaults. An error names the limit at fault.
  static absl::StatusOr<Tally> For(const v1::Trial& trial,
                                   std::shared_ptr<const Syllabus> syllabus);

  // Step 0 begins an episode.
  void Add(Row row);
  void EndEpisode(bool terminated);

  int episodes() const { return evidence_.episodes_size(); }
  // The seed of the present episode, or of the next.
  uint32_t seed() const { return evidence_.trial().seed() + episodes(); }

  // All but what needs the store: the guarantee, gaps, hashes, assumptions and text.
  v1::Evidence Finish() &&;

 private:
  struct Watch {
    int axis;
    Interval allowed;
    bool broken = false;  // in this episode
  };

  Tally() = default;

  absl::Status WatchLimits();
  bool Violates(const Row& row);
  void Trace(Row row);

  std::shared_ptr<const Syllabus> syllabus_;
  v1::Evidence evidence_;
  std::vector<Watch> watches_;  // one for each of the evidence's limits
  // Of the present episode.
  v1::Evidence::Episode episode_;
  v1::Evidence::Trace trace_;
  uint32_t stride_ = 1;
  std::optional<uint32_t> first_violation_;
  double weight_ = 1;  // discount^steps
};

}  // namespace qbound
