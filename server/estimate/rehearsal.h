#pragma once

#include <array>
#include <span>
#include <vector>

#include "server/estimate/frame.h"
#include "server/frozen/policy.h"
#include "server/parallel/task.h"

namespace qbound {

struct Take {
  Unit start;
  double weight;  // those of a set sum to 1
};

// Runs policies on one policy's model, with its noise. A coarse mesh misjudges values; these
// returns have no interpolation in them, so they can decide between policies.
class Rehearsal {
 public:
  struct Moment {
    QbPath path;
    int period;
  };

  // The arrays of `stage` must outlive it.
  explicit Rehearsal(const QbPolicy& stage);

  // The return from `from` on. The same `take` meets the same noise. If `trace` is not null it gets
  // every moment at which an action was chosen.
  double Play(const QbPolicy& policy, Moment from, int take,
              std::vector<Moment>* trace = nullptr) const;

  // The mean return.
  double Play(const QbPolicy& policy, std::span<const Take> takes) const;

  static Moment Start(const Unit& state);

 private:
  void Act(const QbPolicy& policy, double* point) const;

  QbPolicy stage_;
  int horizon_;
  std::vector<Unit> jolts_;
};

// So many states to rehearse a regulator from. Half, which count the most, are like those at which
// episodes began; the others are visited ones, drawn towards its centre by various factors.
std::vector<Take> ChooseTakes(std::span<const Sample> samples, const QbPolicy& policy, int count);

// Whether the incumbent does clearly better than the challenger on the challenger's own model,
// mostly from where episodes begin. Meshes differ by luck, and this keeps bad luck from being
// served.
Task Audition(const QbPolicy& incumbent, QbPolicy challenger, std::span<const Sample> samples,
              int count, bool& incumbent_wins);

}  // namespace qbound
