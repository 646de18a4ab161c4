#include "server/bounds/value_slopes/network.h"

#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "server/parallel/parallel.h"

namespace qbound {
namespace {

// Charged to a sample before it is searched for.
constexpr size_t kUsualLinks = 20;
// A piece of a sweep sees its own news, and the other pieces as they were.
constexpr int kSweepGrain = 2048;

}  // namespace

void Network::Append(const Payoff& payoff, Interval bound) {
  nodes_.push_back({payoff});
  bounds_.push_back(bound);
}

size_t Network::bytes() const {
  return std::max(links_.load(), kUsualLinks * nodes_.size()) * sizeof(Link) +
         nodes_.size() * (sizeof(Node) + sizeof(Interval));
}

void Network::Search(Node& node, const Point& next, double tolerance, ActionCover& cover,
                     int effort) const {
  const Space& space = premises_.space();
  cover.Start(next, premises_.box(), node.uppers, effort);
  cover.Refine(tolerance);
  node.covered = cover.Links(node.uppers);
  const Point peak = cover.peak();
  std::copy_n(peak.begin() + space.states, space.actions(), node.peak.begin());

  // max_a lower(s', a) is reached at the action of some apex, so actions do not count.
  const PyramidTree& tree = envelope_.tree;
  const double known = node.lower.sample == PyramidTree::kNone
                           ? -kInfinity
                           : bounds_[node.lower.sample].lo - envelope_.Length(node.lower);
  const int better =
      tree.Lowest(next, {.side = kLower, .ceiling = -known, .any_action = true, .effort = effort})
          .id;
  if (better == PyramidTree::kNone) return;
  node.lower =
      envelope_.LinkTo(better, tree.Distance(samples_.from(better), next.data(), StateAxes(space)));
}

void Network::Relink(int sample, ActionCover& cover, int effort) {
  Node& node = nodes_[sample];
  if (!node.follows) return;
  const size_t room = node.uppers.capacity();
  Search(node, Successor(premises_, samples_.Get(sample)), premises_.Tolerance(bounds_[sample]),
         cover, effort);
  if (node.uppers.capacity() > room) links_ += node.uppers.capacity() - room;
}

Network::Node Network::Visitor(const Transition& step, ActionCover& cover) const {
  Node node{PayoffOf(premises_, envelope_, step)};
  if (node.follows)
    Search(node, Successor(premises_, step), envelope_.blur, cover, PyramidTree::kFullEffort);
  return node;
}

// V* at the successor, bounded along the links.
template <typename BoundOf>
Interval Network::NextValue(const Node& node, BoundOf bound_of) const {
  Interval next = kEverything;
  if (node.lower.sample != PyramidTree::kNone) {
    next.lo = bound_of(node.lower.sample).lo - envelope_.Length(node.lower);
  }
  if (node.covered) {
    next.hi = -kInfinity;
    for (const Link& link : node.uppers) {
      next.hi = std::max(next.hi, bound_of(link.sample).hi + envelope_.Length(link));
    }
  }
  return next;
}

Interval Network::Apply(const Node& node) const {
  return BackUp(premises_, envelope_, node, NextValue(node, [this](int k) { return bounds_[k]; }));
}

bool Network::Improve(int sample) {
  bounds_[sample] = Intersection(bounds_[sample], Apply(nodes_[sample]));
  return !bounds_[sample].empty();
}

Network::Swept Network::Sweep(int first, int end) {
  std::vector<Interval> fresh(bounds_.begin() + first, bounds_.begin() + end);
  Swept all;
  std::mutex mutex;
  ParallelFor(end - first, kSweepGrain, [&](int from, int to) {
    const auto bound_of = [&](int sample) -> const Interval& {
      const bool own =
          static_cast<unsigned>(sample - first - from) < static_cast<unsigned>(to - from);
      return *(own ? fresh.data() + (sample - first) : bounds_.data() + sample);
    };
    Swept swept;
    for (int k = to - 1; k >= from && swept.emptied == PyramidTree::kNone; --k) {
      const Node& node = nodes_[first + k];
      const Interval old = fresh[k];
      fresh[k] = Intersection(old, BackUp(premises_, envelope_, node, NextValue(node, bound_of)));
      swept.moved |= old.width() - fresh[k].width() > premises_.Tolerance(old);
      swept.links += 1 + std::ssize(node.uppers);
      if (fresh[k].empty()) swept.emptied = first + k;
    }
    const std::lock_guard lock(mutex);
    all = {all.moved || swept.moved, std::max(all.emptied, swept.emptied), all.links + swept.links};
  });
  std::ranges::copy(fresh, bounds_.begin() + first);
  return all;
}

int Network::Decider(int sample, Side side) const {
  const Node& node = nodes_[sample];
  if (side == kLower) return node.lower.sample;
  if (node.uppers.empty()) return PyramidTree::kNone;
  const auto value = [this](const Link& link) {
    return bounds_[link.sample].hi + envelope_.Length(link);
  };
  return std::ranges::max(node.uppers, {}, value).sample;
}

bool Network::Helps(int other, int sample) const {
  const Node& node = nodes_[sample];
  if (!node.follows) return false;
  const Space& space = premises_.space();
  const Interval known = Intersection(
      premises_.value(), NextValue(node, [this](int k) { return envelope_.heights[k]; }));
  const double tolerance = premises_.Tolerance(bounds_[sample]);
  if (bounds_[sample].width() - Intersection(bounds_[sample], Apply(node)).width() > tolerance) {
    return true;
  }
  Point peak = Successor(premises_, samples_.Get(sample));
  std::copy_n(node.peak.begin(), space.actions(), peak.begin() + space.states);
  const auto reach = [&](Axes axes) {
    return tolerance + envelope_.tree.Distance(samples_.from(other), peak.data(), axes);
  };
  const Interval offer = envelope_.heights[other];
  return offer.lo - reach(StateAxes(space)) > known.lo ||
         offer.hi + reach(AllAxes(space)) < known.hi;
}

void Network::Trace(const Node& node, std::vector<int>& samples, size_t most) const {
  const auto follow = [&samples](const Node& from) {
    if (from.lower.sample != PyramidTree::kNone) samples.push_back(from.lower.sample);
    for (const Link& link : from.uppers) samples.push_back(link.sample);
  };
  follow(node);
  absl::flat_hash_set<int> seen;
  for (size_t next = 0; next < std::min(samples.size(), most); ++next) {
    if (seen.insert(samples[next]).second) follow(nodes_[samples[next]]);
  }
}

}  // namespace qbound
