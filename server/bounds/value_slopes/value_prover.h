#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "server/bounds/hole_finder.h"
#include "server/bounds/prover.h"
#include "server/bounds/value_slopes/action_cover.h"

namespace qbound {

// Continuous interval Q-learning (thesis chapter 11), replayed to its fixed point.
//
// Searching the tree is slow and adding is fast, so the two take turns. A search round links each
// sample to the pyramids that bound its successor; sweeps then pass values along those links until
// they rest. That repeats until a round finds little that is better.
class ValueProver final : public Prover {
 public:
  ValueProver(const Declaration& declaration, size_t memory_budget);

  std::shared_ptr<const Bounds> Publish() const override;

 private:
  // A sample's payoff, with links to the pyramids that bound V* at its successor.
  struct Backup : Payoff {
    bool covered = false;   // `uppers` bound every action
    uint32_t searched = 0;  // when the links were made
    Link lower;
    std::vector<Link> uppers;
    double highest = 0;                         // of the cover that they were made from,
    std::array<double, kMaxActionAxes> peak{};  // and where
  };
  // What a search round, with its sweeps, has cost and gained, in shares of each bound's width.
  struct Round {
    int searches = 0;
    double gains = 0;
    double largest_gain = 0;
  };
  enum class Phase { kSettled, kSearching, kSweeping, kPosting };

  void Absorb(const Transition& step) override;
  void Revisit(int sample) override;
  bool Replay() override;
  void SaveTree(ArchiveWriter& archive) const override;
  bool LoadTree(ArchiveReader& archive) override;
  size_t tree_bytes() const override;

  void Track(Backup backup);
  bool Outdated(int sample, const Point& next) const;
  void Search(ActionCover& cover, Backup& backup, const Point& next, double tolerance);
  Interval Apply(const Backup& backup) const;
  bool Improve(int sample);
  bool Post(int sample);
  int Crossing(const Point& apex, Interval bound) const;
  void CheckCrossing(const Transition& step, Interval bound, const Backup& backup);
  int SearchAll(int first, int end);
  void PostAll(int first, int end);
  int Visit(int first, int end);
  void Advance();

  const bool one_pass_;
  Envelope envelope_;
  ActionCover cover_;
  std::shared_ptr<HoleFinder> holes_;
  // By sample. `bounds_` runs ahead of the envelope until it is posted.
  std::deque<Backup> backups_;
  std::vector<Interval> bounds_;
  std::vector<uint32_t> posted_;
  std::atomic<size_t> links_ = 0;

  Phase phase_ = Phase::kSettled;
  Round round_;
  int remaining_ = 0;        // samples left in this pass, newest first
  bool moved_ = false;       // in this pass
  bool unsearched_ = false;  // samples have come since this round began
  uint32_t time_ = 1;        // counts the passes
  int rounds_left_ = 0;
  int sweeps_left_ = 0;
};

}  // namespace qbound
