#pragma once

#include <memory>

#include "server/bounds/hole_finder.h"
#include "server/bounds/prover.h"
#include "server/store/learning/budget.h"
#include "server/store/learning/follower.h"
#include "server/store/learning/view.h"
#include "server/store/learning/width_history.h"

namespace qbound {

// Of a prover's archive. Raise it whenever that, or what it may be trusted for, changes.
inline constexpr uint32_t kBoundsFormat = 1;

// The learners' state, as a snapshot holds it.
inline constexpr int kMemoryParts = 3;
struct Memory {
  stored::v1::SnapshotHeader header;
  std::vector<std::string> parts;
};

// All that is learned from a log under one syllabus: the two learners, and the view that they
// publish. A new spec or new exclusions get a new study, but new labels do not. Thread-safe.
class Study : public std::enable_shared_from_this<Study> {
 public:
  struct Hooks {
    // Puts a refutation on disk. It is reported only after this returns.
    std::function<void(const Study&, const v1::Refutation&)> record_refutation;
    std::function<void(const absl::Status&)> on_damage;
    std::function<size_t()> pinned_bytes;
  };

  // What a study may begin with. Each is optional.
  struct Heritage {
    const v1::Refutation* refutation = nullptr;
    const Memory* memory = nullptr;     // learned under the same syllabus
    const View* predecessor = nullptr;  // its estimate serves until there is a new one, if it can
  };

  // The learners begin at the first Wake.
  static std::shared_ptr<Study> Begin(Host& host, const std::shared_ptr<storage::LogFile>& log,
                                      const std::shared_ptr<const Syllabus>& syllabus, Hooks hooks,
                                      const Heritage& heritage);
  ~Study();

  const Host& host() const { return host_; }
  std::shared_ptr<const View> view() const;
  size_t memory_budget() const { return memory_budget_; }
  const WidthHistory& widths() const { return *widths_; }
  uint64_t learned() const;
  // Changes whenever a snapshot would.
  uint64_t turns() const;

  // Goes on under a spec that differs in labels alone.
  void Relabel(const v1::Spec& spec);

  void Wake();
  void Stop();
  // ABORTED if the study was stopped.
  absl::Status Settle(uint64_t target, const Cancelled& cancelled);

  Memory Remember() const;
  // The prover's archive alone. Empty if there is none, or it has met a conflict.
  std::string SaveBounds() const;

  // Spreads suggestions where there are no bounds to go by. Every axis must have a range.
  HoleFinder& holes();

 private:
  Study(Host& host, const Syllabus& syllabus, Hooks hooks);

  void Publish(const std::function<void(View&)>& change);
  bool PublishBounds(Prover& prover, bool settled);
  bool PublishEstimate(RationedEstimator& learner, bool settled);
  void Refute(const Conflict& conflict);

  Host& host_;
  const Hooks hooks_;
  const size_t memory_budget_;
  // Set by Begin: the estimate's, then the bounds' unless there are no slopes or they are refuted.
  std::vector<std::shared_ptr<Follower>> followers_;
  std::shared_ptr<WidthHistory> widths_;

  std::mutex versioning_;  // held while a version is worked out; taken before `mutex_`
  mutable std::mutex mutex_;
  std::shared_ptr<const View> view_;
  std::unique_ptr<HoleFinder> holes_;
};

}  // namespace qbound
