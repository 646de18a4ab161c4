#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "server/bounds/hole_finder.h"
#include "server/bounds/prover.h"
#include "server/bounds/value_slopes/audience.h"
#include "server/bounds/value_slopes/network.h"
#include "server/parallel/task.h"

namespace qbound {

// Continuous interval Q-learning (thesis chapter 11), replayed to its fixed point in two ways.
//
// A few new samples get visits. A visit links and backs up one sample, and queues those that its
// news help, so its cost does not depend on how many there are. Many get rounds, which link all
// samples at once and then sweep along the links. Rounds also come once the visits have cost about
// as much, and find what those missed.
class ValueProver final : public Prover {
 public:
  ValueProver(const Declaration& declaration, size_t memory_budget);

  std::shared_ptr<const Bounds> Publish() const override;

 private:
  // What a round has gained, in shares of each bound's width.
  struct Gains {
    double sum = 0;
    std::vector<int> striking;  // samples
  };

  void Absorb(const Transition& step) override;
  void Revisit(int sample) override;
  bool Replay() override;
  void SaveTree(ArchiveWriter& archive) const override;
  bool LoadTree(ArchiveReader& archive) override;
  size_t tree_bytes() const override;

  void Track(const Transition& step, Interval bound);
  double Post(int sample);
  int Crossing(const Point& apex, Interval bound) const;
  void Check(const Transition& step, Interval bound, const Network::Node& node);
  void Check(int sample);

  int waiting() const { return samples_.size() - attended_ + static_cast<int>(queue_.size()); }
  void RenewEffort();
  void NoteArrival(int depth);
  bool MayVisit() const;
  void Enqueue(int sample);
  void Offer(int sample, int to);
  void Announce(int sample, std::vector<int> rivals = {});
  std::vector<int> RivalsOf(int sample) const;
  void Visit(int sample);
  void VisitSome();

  void RelinkAll(std::span<const int> samples, int effort);
  void PostAll(std::span<const int> samples, Gains& gains);
  Task SweepAll(int count);
  Task Round(std::span<const int> samples, bool sweeps, int effort, Gains& gains);
  Task Rounds();

  const bool one_pass_;
  Envelope envelope_;
  Network network_;
  Audience audience_;
  ActionCover cover_;
  std::shared_ptr<HoleFinder> holes_;

  int attended_ = 0;       // samples before this have had a round, or a place in the queue
  std::deque<int> queue_;  // for visits
  std::vector<bool> queued_;
  std::optional<Job> rounds_;
  double usual_depth_ = 0;  // of the leaves that samples arrive in
  int64_t visits_ = 0;      // since rounds last began
  bool linked_ = true;      // false after a load, until rounds begin
  int rounds_left_ = 0;
  int sweeps_left_ = 0;
};

}  // namespace qbound
