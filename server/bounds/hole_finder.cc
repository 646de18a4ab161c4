#include "server/bounds/hole_finder.h"

#include "server/parallel/parallel.h"

namespace qbound {
namespace {

constexpr int kProbesASuggestion = 8;
// Points are taken in groups whose probes are scored together. A small one keeps scores fresh.
constexpr uint32_t kProbesAGroupMember = 256;
constexpr int kFewestProbes = 4096;
// Of Lending::max_bytes, a quarter is for probes in a heap that may be half full, and the rest for
// leases, each also in a leaf that may be.
constexpr size_t kBytesAProbe = size_t{4} * 80;
constexpr size_t kBytesALease = size_t{4} * 384 / 3;

// A sample at another one's successor narrows that one too, which makes a smaller hole worth it.
constexpr int kProbesASuccessor = 6;
constexpr double kSuccessorBonus = 1.6;

// A wall within this share of a hole's radius cuts off part of a pyramid placed in it.
constexpr double kWallReach = 0.2;

// A fresh score this close to the best stale one is good enough.
constexpr double kNearlyBest = 0.97;
constexpr int kMostRescores = 64;

}  // namespace

HoleFinder::HoleFinder(Space space, const Point& weights)
    : space_(std::move(space)), leased_(space_, weights) {
  for (int i = 0; i < space_.size(); ++i) diameter_ += weights[i] * space_.axes[i].range.width();
}

double HoleFinder::ScoreOf(const Probe& probe, const Point& point) const {
  double score = probe.radius * probe.width;
  if (probe.follows != PyramidTree::kNone) score *= kSuccessorBonus;
  // The ends of an action axis are often where the upper bound peaks, so they are not held back.
  for (int i = 0; i < space_.states; ++i) {
    const Axis& axis = space_.axes[i];
    if (axis.kind != Axis::Kind::kContinuous) continue;
    const double weight = leased_.weights()[i];
    const double wall = weight * std::min(point[i] - axis.range.lo, axis.range.hi - point[i]);
    const double reach = std::min(kWallReach * probe.radius, weight * axis.range.width() / 2);
    if (wall < reach) score *= 0.5 + 0.5 * wall / reach;
  }
  return score;
}

HoleFinder::Probe HoleFinder::Scored(Probe probe, const Locate& locate, const Terrain& terrain,
                                     double bar) const {
  const Point point = locate(probe);
  const auto shrink_to = [&](const PyramidTree& tree) {
    const double ceiling = std::min(probe.radius, diameter_);
    probe.radius = tree.Lowest(point, {.ceiling = ceiling, .flat = true}).value;
  };
  shrink_to(leased_);
  probe.score = ScoreOf(probe, point);
  if (probe.surveyed == calls_ || probe.score < bar) return probe;
  if (terrain.tree != nullptr) shrink_to(*terrain.tree);
  if (terrain.width) probe.width = terrain.width(point);
  probe.surveyed = calls_;
  probe.score = ScoreOf(probe, point);
  return probe;
}

void HoleFinder::Enter(std::vector<Probe> fresh, const Locate& locate, const Terrain& terrain,
                       Probes& probes) const {
  ParallelFor(static_cast<int>(fresh.size()), 64, [&](int first, int end) {
    for (int k = first; k < end; ++k) fresh[k] = Scored(fresh[k], locate, terrain);
  });
  for (const Probe& probe : fresh) probes.push(probe);
}

Point HoleFinder::TakeBest(Probes& probes, const Locate& locate, const Terrain& terrain) {
  Probe best{.score = -1};
  // Probes at sampled points are dropped for good, so passing over any number of them is paid for.
  for (int tries = 0; !probes.empty() && best.score < kNearlyBest * probes.top().score &&
                      (tries < kMostRescores || best.score <= 0);) {
    Probe next = probes.top();
    probes.pop();
    next = Scored(next, locate, terrain, probes.empty() ? 0 : kNearlyBest * probes.top().score);
    tries += next.surveyed == calls_ ? 1 : 0;
    if (next.surveyed == calls_ && best < next) std::swap(best, next);
    if (next.score > 0) probes.push(next);
  }
  const Point point = locate(best);
  leased_.Insert(point, [](int) { return true; });
  leases_.push_back(
      {terrain.lending.now, point, &probes == &probes_ ? std::optional(best) : std::nullopt});
  return point;
}

std::vector<HoleFinder::Probe> HoleFinder::ExpireLeases(const Terrain& terrain) {
  const auto& [max_bytes, now] = terrain.lending;
  const size_t room = max_bytes / kBytesALease;
  if (probes_.size() > max_bytes / kBytesAProbe) probes_ = {};
  if (leases_.empty() ||
      (now - leases_.front().since < 2 * kSuggestionLease && leases_.size() <= room)) {
    return {};
  }
  std::vector<Probe> returned;
  for (; !leases_.empty(); leases_.pop_front()) {
    const Lease& lease = leases_.front();
    const bool overdue = now - lease.since > kSuggestionLease;
    if (!overdue && leases_.size() <= room / 2) break;
    if (terrain.tree != nullptr && terrain.tree->Lowest(lease.point, {.flat = true}).value <= 0)
      continue;
    // A hole has opened again, so the scores are no longer upper bounds.
    probes_ = {};
    if (overdue && lease.probe && terrain.tree != nullptr) {
      returned.push_back({.index = lease.probe->index, .follows = lease.probe->follows});
    }
  }
  leased_ = PyramidTree(space_, leased_.weights());
  for (const Lease& lease : leases_) leased_.Insert(lease.point, [](int) { return true; });
  return returned;
}

std::vector<Point> HoleFinder::Anywhere(int count, const Terrain& terrain) {
  const std::lock_guard lock(mutex_);
  ++calls_;
  const std::vector<Probe> returned = ExpireLeases(terrain);
  const Box box = space_.box();
  const int samples = terrain.samples == nullptr ? 0 : terrain.samples->size();
  const Locate locate = [&](const Probe& probe) {
    Point point = PointAt(space_, box, EvenShares(probe.index));
    // A caller with newer bounds may have left probes for samples that these do not have.
    if (probe.follows == PyramidTree::kNone || probe.follows >= samples) return point;
    std::copy_n(terrain.samples->to(probe.follows), space_.states, point.begin());
    return Clamped(box, point, StateAxes(space_));
  };
  std::vector<Probe> fresh;
  const auto add_probes = [&](int probes, int follows) {
    while (probes-- > 0) fresh.push_back({0, drawn_++, follows});
  };

  if (probes_.empty()) add_probes(kFewestProbes, PyramidTree::kNone);
  for (const Probe& probe : returned) probes_.push(Scored(probe, locate, terrain));
  for (followed_ = std::max(followed_, samples - 4 * count); followed_ < samples; ++followed_) {
    if (!terrain.samples->terminated(followed_)) add_probes(kProbesASuccessor, followed_);
  }
  std::vector<Point> points;
  while (std::ssize(points) < count) {
    const int group = std::min<int>(count - points.size(), 1 + drawn_ / kProbesAGroupMember);
    add_probes(kProbesASuggestion * group, PyramidTree::kNone);
    Enter(std::exchange(fresh, {}), locate, terrain, probes_);
    for (int k = 0; k < group; ++k) points.push_back(TakeBest(probes_, locate, terrain));
  }
  ExpireLeases(terrain);
  return points;
}

std::vector<Point> HoleFinder::Among(int count, const Terrain& terrain,
                                     const std::function<std::vector<Point>(uint64_t)>& draw) {
  const std::lock_guard lock(mutex_);
  ++calls_;
  ExpireLeases(terrain);
  const std::vector<Point> choices = draw(drawn_);
  drawn_ += choices.size();
  const Locate locate = [&](const Probe& probe) { return choices[probe.index]; };
  Probes probes;
  std::vector<Probe> fresh;
  for (uint32_t k = 0; k < choices.size(); ++k) fresh.push_back({.index = k});
  Enter(std::move(fresh), locate, terrain, probes);
  std::vector<Point> points;
  while (std::ssize(points) < count) {
    // A small discrete plant runs out of new points.
    points.push_back(probes.empty() ? choices[points.size()] : TakeBest(probes, locate, terrain));
  }
  ExpireLeases(terrain);
  return points;
}

}  // namespace qbound
