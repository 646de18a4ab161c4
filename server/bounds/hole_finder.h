#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <queue>
#include <vector>

#include "server/bounds/lending.h"
#include "server/bounds/samples.h"
#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// Picks points to sample: those with the largest width × distance from any point that is sampled or
// was handed out. The distance spreads a batch, and stops a region whose width no sample can lower
// (its successors leave the box, say) from taking them all. Thread-safe.
class HoleFinder {
 public:
  // What is known so far. Without bounds, the first three are unset.
  struct Terrain {
    const PyramidTree* tree = nullptr;
    const Samples* samples = nullptr;
    std::function<double(const Point&)> width;
    Lending lending;
  };

  // Distances are Σ_i weight_i |Δx_i|. Every axis must have a finite range.
  HoleFinder(Space space, const Point& weights);

  // From the whole box, in logarithmic time a point.
  std::vector<Point> Anywhere(int count, const Terrain& terrain);

  // From the points that `draw` gives for a seed, at least `count` of them.
  std::vector<Point> Among(int count, const Terrain& terrain,
                           const std::function<std::vector<Point>(uint64_t)>& draw);

 private:
  // A candidate with its last score. Scores only fall, so the top of a heap is the best once its
  // own is fresh.
  struct Probe {
    double score = 0;
    uint32_t index = 0;
    int follows = PyramidTree::kNone;  // the sample whose successor is its state
    // What the score was made of, and in which call the terrain was last looked at.
    double radius = kInfinity;
    double width = 1;
    uint32_t surveyed = 0;

    bool operator<(const Probe& other) const { return score < other.score; }
  };
  using Probes = std::priority_queue<Probe>;

  struct Lease {
    std::chrono::steady_clock::time_point since;
    Point point;
    std::optional<Probe> probe;  // if it came from the whole box
  };

  using Locate = std::function<Point(const Probe&)>;

  double ScoreOf(const Probe& probe, const Point& point) const;
  // With a fresh score, or else one that is below `bar` and no lower than the fresh one.
  Probe Scored(Probe probe, const Locate& locate, const Terrain& terrain, double bar = 0) const;
  void Enter(std::vector<Probe> fresh, const Locate& locate, const Terrain& terrain,
             Probes& probes) const;
  Point TakeBest(Probes& probes, const Locate& locate, const Terrain& terrain);
  // Returns the probes whose time ran out before they were sampled.
  std::vector<Probe> ExpireLeases(const Terrain& terrain);

  const Space space_;
  double diameter_ = 0;
  std::mutex mutex_;
  PyramidTree leased_;
  std::deque<Lease> leases_;
  Probes probes_;
  uint32_t calls_ = 0;
  uint32_t drawn_ = 0;
  int followed_ = 0;  // samples whose successors have their probes
};

}  // namespace qbound
