#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/frozen/policy.h"
#include "server/space/archive.h"
#include "server/space/space.h"

namespace qbound {

// The actions that a query may answer with.
struct ActionLimits {
  // Only its action entries count: a sub-box of the space, possibly one point.
  Box box;
  // May be null. If no action passes, it is ignored.
  std::function<bool(const Point&)> allowed;
  // The box surrounds the action of another controller, which the plan does not know.
  bool escorted = false;
};

// What the model expects of a step.
struct Prediction {
  Point next{};  // its state
  double reward = 0;
  double ending = 0;  // the chance that the episode ends
};

// What an Estimator has learned. Immutable, so any number of threads may query it. Its answers are
// finite for every finite state.
class Estimate {
 public:
  // Knows nothing, perhaps for a reason.
  explicit Estimate(Space space, std::string problem = "")
      : space_(std::move(space)), problem_(std::move(problem)) {}

  // From the images of two frozen policies, one to act by and one to explore by. Null if either is
  // unsound or belongs to another space.
  static std::shared_ptr<const Estimate> Open(Space space, std::vector<uint8_t> image,
                                              std::vector<uint8_t> explorer_image,
                                              std::string problem);

  // Null if the archive is damaged.
  static std::shared_ptr<const Estimate> Load(Space space, ArchiveReader& archive);
  void Save(ArchiveWriter& archive) const;

  Estimate(const Estimate&) = delete;
  Estimate& operator=(const Estimate&) = delete;

  // Whether nothing has been learned yet. Values and coverage are then 0.
  bool empty() const { return image_.empty(); }

  // These return `state` with its action filled in.
  Point Best(const Point& state, const ActionLimits& limits) const;
  Point Explore(const Point& state, const ActionLimits& limits, uint64_t random_seed) const;

  double Q(const Point& state_and_action) const;
  double V(const Point& state) const;

  // From 0, far from all data, to 1.
  double Coverage(const Point& state) const;

  // With the action held for so many periods, at most 1,000. Nothing where there is no model.
  std::optional<Prediction> Predict(const Point& state_and_action, double periods = 1) const;

  // The same policy on a coarser mesh, whose image has at most so many bytes. It does not explore.
  // Null if even the coarsest is larger. Not if empty.
  std::shared_ptr<const Estimate> Shrink(size_t max_bytes) const;

  // Empty, or a sentence on why the values are not those of the declared problem.
  std::string problem() const { return problem_; }

  // Of the mesh; or the entries of the table, where all axes are discrete.
  size_t vertices() const;
  size_t memory_bytes() const { return image_.size() + explorer_image_.size(); }

  // The policy behind Best, Q, V and Coverage, as bytes for QbOpen and as opened. Not if empty.
  std::span<const uint8_t> image() const { return image_; }
  const QbPolicy& frozen() const { return policy_; }

  // The policy behind Explore, without its random actions. It has the newest model. Not if empty.
  const QbPolicy& explorer() const { return explorer_; }

 private:
  Point Act(const QbPolicy& policy, const Point& state, const ActionLimits& limits) const;
  Point Wander(const Point& state, const ActionLimits& limits, uint64_t random_seed) const;
  bool StaysInEnvelope(const Point& state_and_action) const;

  Space space_;
  std::vector<uint8_t> image_;
  std::vector<uint8_t> explorer_image_;
  std::string problem_;
  QbPolicy policy_{};
  QbPolicy explorer_{};
};

}  // namespace qbound
