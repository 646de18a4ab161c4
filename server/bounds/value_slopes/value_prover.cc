#include "server/bounds/value_slopes/value_prover.h"

#include "server/bounds/value_slopes/value_bounds.h"
#include "server/parallel/parallel.h"

namespace qbound {
namespace {

// The cap on effort after new samples: search rounds, and sweeps (more while they are cheap).
constexpr int kMostRounds = 40;
constexpr int kMostSweeps = 2'000;
constexpr int kSmallSweepBudget = 100'000'000;

// Another round follows only if the last narrowed the bounds that it searched for by this share on
// average, or any bound by the second.
constexpr double kWorthARound = 0.004;
constexpr double kWorthARoundAlone = 0.05;

// A slice's work, in links followed. A search costs about as much as following kSearchCost.
constexpr int kSliceCost = 3'000'000;
constexpr int kSearchCost = 400;

// Samples that are searched for together do not see each other's news, so they are a small share.
constexpr int kMostSearchedTogether = 256;
constexpr int kFewestSearchGroups = 16;
constexpr int kSearchGrain = 16;

// Charged to a sample before it is searched for.
constexpr size_t kUsualLinks = 12;
// A leaf with its samples and their links.
constexpr size_t kBytesAPyramidLeaf = PyramidTree::kLeafSize * 512;

}  // namespace

ValueProver::ValueProver(const Declaration& declaration, size_t memory_budget)
    : Prover(declaration, memory_budget),
      one_pass_(std::get<ValueSlopes>(declaration.slopes).approximator.one_pass),
      envelope_(*premises_),
      cover_(envelope_, samples_, premises_->value().hi),
      holes_(std::make_shared<HoleFinder>(premises_->space(), envelope_.tree.weights())) {}

std::shared_ptr<const Bounds> ValueProver::Publish() const {
  return std::make_shared<ValueBounds>(premises_, samples_, envelope_, holes_);
}

size_t ValueProver::tree_bytes() const {
  return envelope_.tree.bytes() + envelope_.heights.bytes() +
         std::max(links_.load(), kUsualLinks * backups_.size()) * sizeof(Link) +
         backups_.size() * (sizeof(Backup) + sizeof(Interval) + sizeof(uint32_t));
}

void ValueProver::Absorb(const Transition& step) {
  Backup backup{PayoffOf(*premises_, envelope_, step)};
  const auto may_halve = [this](int depth) { return MayRefine(depth, kBytesAPyramidLeaf); };
  if (envelope_.tree.Insert(samples_.size(), step.from, may_halve)) {
    const int sample = Keep(step);
    Track(std::move(backup));
    Revisit(sample);
    return;
  }
  // With no room to keep it, it can still refute.
  if (backup.follows) Search(cover_, backup, Successor(*premises_, step), envelope_.blur);
  links_ -= backup.uppers.capacity();
  CheckCrossing(step, Intersection(Apply(backup), premises_->value()), backup);
}

// Algorithm 1 as the thesis has it: one backup, when the transition arrives.
void ValueProver::Revisit(int sample) {
  if (!one_pass_) return;
  if (backups_[sample].follows) {
    Search(cover_, backups_[sample], Successor(*premises_, samples_.Get(sample)),
           premises_->Tolerance(bounds_[sample]));
  }
  Improve(sample);
  PostAll(sample, sample + 1);
}

void ValueProver::Track(Backup backup) {
  backups_.push_back(std::move(backup));
  bounds_.push_back(premises_->value());
  posted_.push_back(0);
  envelope_.heights.Append(premises_->value());
  rounds_left_ = kMostRounds;
  sweeps_left_ = std::max(kMostSweeps, kSmallSweepBudget / static_cast<int>(bounds_.size()));
  unsearched_ = true;
}

// Whether a new search could find better links.
bool ValueProver::Outdated(int sample, const Point& next) const {
  const Backup& backup = backups_[sample];
  const auto moved = [&](const Link& link) { return posted_[link.sample] >= backup.searched; };
  if (backup.searched == 0 || std::ranges::any_of(backup.uppers, moved)) return true;

  // The cover stands as it was, so only a pyramid that has changed since can cut its peak.
  const double tolerance = premises_->Tolerance(bounds_[sample]);
  Point peak = next;
  std::ranges::copy_n(backup.peak.begin(), premises_->space().actions(),
                      peak.begin() + premises_->space().states);
  const double lower = backup.lower.sample == PyramidTree::kNone
                           ? premises_->value().lo
                           : bounds_[backup.lower.sample].lo - backup.lower.distance;
  const auto finds = [&](PyramidTree::Search search) {
    search.since = backup.searched;
    return envelope_.tree.Lowest(peak, search).id != PyramidTree::kNone;
  };
  return finds({.side = kUpper, .ceiling = backup.highest - tolerance}) ||
         finds({.side = kLower, .ceiling = -lower - tolerance, .any_action = true});
}

void ValueProver::Search(ActionCover& cover, Backup& backup, const Point& next, double tolerance) {
  const Space& space = premises_->space();
  cover.Start(next, premises_->box(), backup.uppers);
  cover.Refine(tolerance);
  const size_t room = backup.uppers.capacity();
  backup.covered = cover.Links(backup.uppers);
  if (backup.uppers.capacity() > room) links_ += backup.uppers.capacity() - room;
  backup.highest = cover.highest();
  const Point peak = cover.peak();
  std::copy_n(peak.begin() + space.states, space.actions(), backup.peak.begin());

  // max_a lower(s', a) is reached at the action of some apex, so actions do not count.
  const double known = backup.lower.sample == PyramidTree::kNone
                           ? premises_->value().lo
                           : bounds_[backup.lower.sample].lo - backup.lower.distance;
  const int better =
      envelope_.tree.Lowest(next, {.side = kLower, .ceiling = -known, .any_action = true}).id;
  if (better != PyramidTree::kNone) {
    backup.lower = {better,
                    envelope_.tree.Distance(samples_.from(better), next.data(), StateAxes(space))};
  }
  backup.searched = time_;
}

// The backup, with V* at the successor bounded along the links.
Interval ValueProver::Apply(const Backup& backup) const {
  Interval next = kEverything;
  if (backup.lower.sample != PyramidTree::kNone) {
    next.lo = bounds_[backup.lower.sample].lo - backup.lower.distance;
  }
  if (backup.covered) {
    next.hi = -kInfinity;
    for (const Link& link : backup.uppers) {
      next.hi = std::max(next.hi, bounds_[link.sample].hi + link.distance);
    }
  }
  return BackUp(*premises_, envelope_, backup, next);
}

// True if the sample's bound moved by more than the tolerance.
bool ValueProver::Improve(int sample) {
  const Interval old = bounds_[sample];
  bounds_[sample] = Intersection(old, Apply(backups_[sample]));
  if (bounds_[sample].empty()) {
    CheckCrossing(samples_.Get(sample), bounds_[sample], backups_[sample]);
  }
  return old.width() - bounds_[sample].width() > premises_->Tolerance(old);
}

// Lets searches and queries see the sample's bound, if it has moved enough.
bool ValueProver::Post(int sample) {
  const Interval shown = envelope_.heights[sample];
  const Interval bound = bounds_[sample];
  if (conflict_ || shown.width() - bound.width() <= premises_->Tolerance(shown)) return false;
  envelope_.heights.Edit(sample) = bound;
  envelope_.tree.Tighten(sample, samples_.From(sample), bound, time_);
  posted_[sample] = time_;
  const double gain = 1 - bound.width() / shown.width();
  round_.gains += gain;
  round_.largest_gain = std::max(round_.largest_gain, gain);
  return moved_ = true;
}

// Nothing is published between posting a bound and checking it.
void ValueProver::PostAll(int first, int end) {
  std::vector<int> posted;
  for (int sample = first; sample < end; ++sample) {
    if (Post(sample)) posted.push_back(sample);
  }
  std::vector<int> crossings(posted.size());
  ParallelFor(static_cast<int>(posted.size()), kSearchGrain, [&](int from, int to) {
    for (int k = from; k < to; ++k) {
      crossings[k] = Crossing(samples_.From(posted[k]), bounds_[posted[k]]);
    }
  });
  for (size_t k = 0; k < posted.size() && !conflict_; ++k) {
    if (crossings[k] == PyramidTree::kNone) continue;
    CheckCrossing(samples_.Get(posted[k]), bounds_[posted[k]], backups_[posted[k]]);
  }
}

// A sample whose pyramids cross this one's. By the triangle inequality, pyramids that cross
// anywhere do so at an apex.
int ValueProver::Crossing(const Point& apex, Interval bound) const {
  const auto crossing = [&](Side side, double ceiling) {
    return envelope_.tree
        .Lowest(apex, {.side = side, .ceiling = ceiling - envelope_.blur, .effort = 4096})
        .id;
  };
  const int other = crossing(kUpper, bound.lo);
  return other != PyramidTree::kNone ? other : crossing(kLower, -bound.hi);
}

void ValueProver::CheckCrossing(const Transition& step, Interval bound, const Backup& backup) {
  const int other = bound.empty() ? PyramidTree::kNone : Crossing(step.from, bound);
  if (!bound.empty() && other == PyramidTree::kNone) return;
  std::vector<int> involved;
  if (other != PyramidTree::kNone) involved.push_back(other);
  Conflict conflict =
      involved.empty() ? EmptyBound(step, bound) : CrossedBounds(step, samples_.position(other));
  // The bounds rest on those of the linked samples, and so on.
  const auto follow = [&involved](const Backup& from) {
    if (from.lower.sample != PyramidTree::kNone) involved.push_back(from.lower.sample);
    for (const Link& link : from.uppers) involved.push_back(link.sample);
  };
  follow(backup);
  std::vector<bool> seen(backups_.size());
  for (size_t next = 0; next < involved.size() && next < 64 * size_t{kEvidence}; ++next) {
    if (!seen[involved[next]]) follow(backups_[involved[next]]);
    seen[involved[next]] = true;
  }
  Refute(std::move(conflict), involved);
}

// Renews the links that are outdated. Returns the cost.
int ValueProver::SearchAll(int first, int end) {
  std::atomic<int> searches = 0;
  std::atomic<int> links = 0;
  ParallelFor(end - first, kSearchGrain, [&](int from, int to) {
    ActionCover cover(envelope_, samples_, premises_->value().hi);
    for (int sample = first + from; sample < first + to; ++sample) {
      Backup& backup = backups_[sample];
      if (!backup.follows) continue;
      const Point next = Successor(*premises_, samples_.Get(sample));
      if (!Outdated(sample, next)) continue;
      Search(cover, backup, next, premises_->Tolerance(bounds_[sample]));
      ++searches;
      links += static_cast<int>(backup.uppers.size());
    }
  });
  round_.searches += searches;
  return kSearchCost * (searches + links);
}

// The turn of some samples in the current pass. Returns its cost.
int ValueProver::Visit(int first, int end) {
  int cost = phase_ == Phase::kSearching ? SearchAll(first, end) : 0;
  for (int sample = end - 1; sample >= first && phase_ != Phase::kPosting && !conflict_; --sample) {
    moved_ |= Improve(sample) && phase_ == Phase::kSweeping;
    cost += 8 + static_cast<int>(backups_[sample].uppers.size());
  }
  if (phase_ == Phase::kSweeping) return cost;
  PostAll(first, end);
  return cost + kSearchCost * (end - first);
}

// Chooses the next pass.
void ValueProver::Advance() {
  if (phase_ == Phase::kSweeping) {
    if (!moved_ || --sweeps_left_ <= 0) phase_ = Phase::kPosting;
  } else if (phase_ == Phase::kSearching && moved_) {
    phase_ = Phase::kSweeping;
  } else {
    const bool worth =
        round_.gains > kWorthARound * round_.searches || round_.largest_gain > kWorthARoundAlone;
    const bool again = unsearched_ || (worth && --rounds_left_ > 0);
    round_ = {};
    phase_ = again ? Phase::kSearching : Phase::kSettled;
    unsearched_ = false;
  }
  remaining_ = phase_ == Phase::kSettled ? 0 : samples_.size();
  moved_ = false;
  if (phase_ == Phase::kSearching || phase_ == Phase::kPosting) ++time_;
}

bool ValueProver::Replay() {
  if (one_pass_) return false;
  for (int cost = 0; cost < kSliceCost && !conflict_;) {
    if (remaining_ == 0) Advance();
    if (phase_ == Phase::kSettled) return false;
    const int end = remaining_;
    remaining_ -= std::min(
        remaining_, std::clamp(samples_.size() / kFewestSearchGroups, 1, kMostSearchedTogether));
    cost += Visit(remaining_, end);
  }
  return true;
}

// The tree follows from the order of the samples, and the links are searched for again.
void ValueProver::SaveTree(ArchiveWriter& archive) const {
  for (int sample = 0; sample < samples_.size(); ++sample) {
    archive.Write(envelope_.heights[sample].lo);
    archive.Write(envelope_.heights[sample].hi);
  }
  archive.Write<uint8_t>(phase_ != Phase::kSettled || unsearched_ ? 1 : 0);
}

bool ValueProver::LoadTree(ArchiveReader& archive) {
  for (int sample = 0; sample < samples_.size(); ++sample) {
    const Transition step = samples_.Get(sample);
    const Interval bound{archive.Read<double>(), archive.Read<double>()};
    if (!premises_->value().Contains(bound.lo) || !premises_->value().Contains(bound.hi) ||
        !envelope_.tree.Insert(sample, step.from, [](int) { return true; })) {
      return false;
    }
    Track({PayoffOf(*premises_, envelope_, step)});
    envelope_.heights.Edit(sample) = bounds_[sample] = bound;
    envelope_.tree.Tighten(sample, step.from, bound, 0);
  }
  unsearched_ = archive.Read<uint8_t>() != 0 && samples_.size() > 0;
  return true;
}

}  // namespace qbound
