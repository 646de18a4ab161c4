#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "server/bounds/value_slopes/action_cover.h"

namespace qbound {

// The samples' bounds, each linked to the few pyramids that bound V* at its successor. Searching
// for links is slow and following them is fast. Bounds here run ahead of the envelope's.
class Network {
 public:
  struct Node : Payoff {
    bool covered = false;  // `uppers` bound every action
    Link lower;
    std::vector<Link> uppers;
    std::array<double, kMaxActionAxes> peak{};  // the action at which they were highest
  };

  struct Swept {
    bool moved = false;                // some bound, by more than the tolerance
    int emptied = PyramidTree::kNone;  // a sample that no value fits
    int64_t links = 0;                 // that were followed
  };

  // All three must outlive this.
  Network(const Premises& premises, const Samples& samples, const Envelope& envelope)
      : premises_(premises), samples_(samples), envelope_(envelope) {}

  void Append(const Payoff& payoff, Interval bound);

  // Renews a sample's links from the envelope. Several threads may, each for other samples.
  // Each search visits at most `effort` leaves.
  void Relink(int sample, ActionCover& cover, int effort);

  // Narrows the bounds of some samples along their links, the newest first.
  Swept Sweep(int first, int end);
  // The same for one. False if no value fits it.
  bool Improve(int sample);

  // A node for a transition that is not kept.
  Node Visitor(const Transition& step, ActionCover& cover) const;
  Interval Apply(const Node& node) const;

  // The sample whose pyramid decides this one's bound, if any.
  int Decider(int sample, Side side) const;
  // Whether the envelope's pyramids of `other` promise this sample a narrower bound.
  bool Helps(int other, int sample) const;
  // Adds to `samples` those that the node's bound and theirs rest on, until there are `most`.
  void Trace(const Node& node, std::vector<int>& samples, size_t most) const;

  const Node& node(int sample) const { return nodes_[sample]; }
  Interval bound(int sample) const { return bounds_[sample]; }
  size_t bytes() const;

 private:
  void Search(Node& node, const Point& next, double tolerance, ActionCover& cover,
              int effort) const;
  template <typename BoundOf>
  Interval NextValue(const Node& node, BoundOf bound_of) const;

  const Premises& premises_;
  const Samples& samples_;
  const Envelope& envelope_;
  std::deque<Node> nodes_;
  std::vector<Interval> bounds_;
  std::atomic<size_t> links_ = 0;
};

}  // namespace qbound
