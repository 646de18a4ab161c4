// The order in which a ValueProver works: visits and rounds.
#include "server/bounds/value_slopes/value_prover.h"

namespace qbound {
namespace {

// A sample that waits for a visit, with all that follows from it, costs about this many times its
// share of rounds. A small store gets only rounds, and so does a table, where they close on Q*.
constexpr int kCostOfAVisit = 16;
constexpr int kSmallStore = 2048;

// Rounds take in at most this many times the samples that they have settled, so that most samples
// are first linked to bounds that are nearly right.
constexpr int kStageGrowth = 4;
constexpr int kFirstStage = 1024;

// Another round follows only if the last narrowed the bounds by this share on average.
double WorthARound(double discount) { return std::max(0.05 * (1 - discount), 0.004); }
// After the last, the news of a bound that it narrowed by this share are passed on by visits.
constexpr double kStrikingGain = 0.05;

// In a large store the early rounds search only so many leaves. The last searches as hard as a
// query, or a conflict that queries show could pass. It is near once the gains are this many
// times what is worth a round.
constexpr int kHastyEffort = 12;
constexpr int kLargeStore = 16'384;
constexpr double kNearlyDone = 4;

// The cap on effort after new samples: rounds, and sweeps (more while they are cheap).
constexpr int kMostRounds = 60;
constexpr int kMostSweeps = 2'000;
constexpr int kSmallSweepBudget = 100'000'000;

// The work between two pauses.
constexpr int kVisitsASlice = 512;
constexpr size_t kSearchedASlice = 4096;
constexpr int kSweptAtOnce = 32'768;
constexpr int64_t kLinksASlice = 3'000'000;
constexpr int kSearchGrain = 64;

}  // namespace

void ValueProver::RenewEffort() {
  rounds_left_ = kMostRounds;
  sweeps_left_ = std::max(kMostSweeps, kSmallSweepBudget / samples_.size());
}

// Visits seldom find those who would gain from a place with few data, as they rely on samples far
// from it. So a sample that arrives in a large leaf brings the next rounds nearer.
void ValueProver::NoteArrival(int depth) {
  constexpr int kShallowerBy = 3;
  constexpr int kVisitsAPioneer = 64;
  if (depth <= usual_depth_ - kShallowerBy) visits_ += kVisitsAPioneer;
  usual_depth_ += (depth - usual_depth_) / std::min(samples_.size(), kSmallStore);
}

bool ValueProver::MayVisit() const {
  return samples_.size() > kSmallStore &&
         !std::ranges::all_of(premises_->space().axes, &Axis::discrete);
}

bool ValueProver::Replay() {
  if (one_pass_) return false;
  const int size = samples_.size();
  const bool few = MayVisit() && waiting() <= size / kCostOfAVisit;
  if (!rounds_ && waiting() > 0 && (!few || !linked_ || 2 * visits_ >= size)) {
    rounds_.emplace(Rounds());
  } else if (few) {
    VisitSome();  // also between the slices of rounds, so that news never wait for those
  }
  if (rounds_ && !conflict_ && !rounds_->Resume()) rounds_.reset();
  return rounds_ || waiting() > 0;
}

void ValueProver::Enqueue(int sample) {
  if (queued_[sample] || sample >= attended_) return;
  queued_[sample] = true;
  queue_.push_back(sample);
}

void ValueProver::Offer(int sample, int to) {
  if (!queued_[to] && network_.Helps(sample, to)) Enqueue(to);
}

// Queues those whom the sample's pyramids help. They are looked for among those who rely on its
// neighbours or its `rivals`; and in an episode the step before leads to it.
void ValueProver::Announce(int sample, std::vector<int> rivals) {
  rivals.append_range(envelope_.tree.Neighbours(sample));
  for (const int rival : rivals) {
    audience_.ForEachWatcher(rival, [&](int watcher) { Offer(sample, watcher); });
  }
  if (sample > 0) Offer(sample, sample - 1);
}

// The pyramids that serve where the sample is. Far from all data they are no neighbours.
std::vector<int> ValueProver::RivalsOf(int sample) const {
  const Point apex = samples_.From(sample);
  std::vector rivals{envelope_.tree.Lowest(apex, {.side = kUpper}).id,
                     envelope_.tree.Lowest(apex, {.side = kLower, .any_action = true}).id};
  std::erase(rivals, PyramidTree::kNone);
  return rivals;
}

void ValueProver::Visit(int sample) {
  network_.Relink(sample, cover_, PyramidTree::kFullEffort);
  if (!network_.Improve(sample)) return Check(sample);
  const bool debut = !one_pass_ && envelope_.heights[sample] == premises_->value();
  std::vector<int> rivals = debut ? RivalsOf(sample) : std::vector<int>();
  if (Post(sample) == 0) return;
  Check(sample);
  if (!one_pass_) Announce(sample, std::move(rivals));
}

void ValueProver::VisitSome() {
  for (; attended_ < samples_.size(); ++attended_) {
    queued_[attended_] = true;
    queue_.push_front(attended_);
  }
  for (int left = kVisitsASlice; left > 0 && !queue_.empty() && !conflict_; --left) {
    const int sample = queue_.front();
    queue_.pop_front();
    queued_[sample] = false;
    ++visits_;
    Visit(sample);
  }
}

void ValueProver::RelinkAll(std::span<const int> samples, int effort) {
  ParallelFor(static_cast<int>(samples.size()), kSearchGrain, [&](int first, int end) {
    ActionCover cover(envelope_, samples_, premises_->value().hi);
    for (const int sample : samples.subspan(first, end - first))
      network_.Relink(sample, cover, effort);
  });
}

void ValueProver::PostAll(std::span<const int> samples, Gains& gains) {
  std::vector<int> posted;
  for (const int sample : samples) {
    if (!network_.Improve(sample)) return Check(sample);
    const double gain = Post(sample);
    gains.sum += gain;
    if (gain > 0) posted.push_back(sample);
    if (gain > kStrikingGain) gains.striking.push_back(sample);
  }
  std::vector<char> crosses(posted.size());
  ParallelFor(static_cast<int>(posted.size()), kSearchGrain, [&](int first, int end) {
    for (int k = first; k < end; ++k) {
      crosses[k] = Crossing(samples_.From(posted[k]), network_.bound(posted[k])) >= 0 ? 1 : 0;
    }
  });
  const auto crossing = std::ranges::find(crosses, 1);
  if (crossing != crosses.end()) Check(posted[crossing - crosses.begin()]);
}

// Passes values along the links of the first `count` samples, until they rest.
Task ValueProver::SweepAll(int count) {
  int64_t links = 0;
  for (bool moved = true; std::exchange(moved, false) && sweeps_left_-- > 0;) {
    for (int end = count; end > 0; end -= kSweptAtOnce) {
      const Network::Swept swept = network_.Sweep(std::max(0, end - kSweptAtOnce), end);
      if (swept.emptied != PyramidTree::kNone) Check(swept.emptied);
      moved |= swept.moved;
      links += swept.links;
      if (links < kLinksASlice && !conflict_) continue;
      links = 0;
      co_yield {};
    }
  }
}

// With `sweeps`, the samples are the first so many.
Task ValueProver::Round(std::span<const int> samples, bool sweeps, int effort, Gains& gains) {
  const auto slice = [samples](size_t done) {
    return samples.subspan(done, std::min(kSearchedASlice, samples.size() - done));
  };
  for (size_t done = 0; done < samples.size(); done += kSearchedASlice) {
    RelinkAll(slice(done), effort);
    co_yield {};
  }
  co_yield elements_of(SweepAll(sweeps ? static_cast<int>(samples.size()) : 0));
  for (size_t done = 0; done < samples.size(); done += kSearchedASlice) {
    PostAll(slice(done), gains);
    co_yield {};
  }
  envelope_.tree.FitFloors();
}

Task ValueProver::Rounds() {
  const int settled = attended_;
  int count = samples_.size();
  while (count / kStageGrowth > std::max(settled, kFirstStage / kStageGrowth))
    count /= kStageGrowth;
  if (count > settled) RenewEffort();  // or the early stages would leave none for the last
  attended_ = count;
  linked_ = true;
  visits_ = 0;
  for (const int sample : std::exchange(queue_, {})) queued_[sample] = false;

  // Neighbours have their successors near each other, so in this order searches stay in the cache.
  std::vector<int> all = envelope_.tree.Tour();
  std::erase_if(all, [count](int sample) { return sample >= count; });
  std::vector<int> fresh = all;
  std::erase_if(fresh, [settled](int sample) { return sample < settled; });
  const double worth = WorthARound(premises_->discount()) * count;
  const bool last_stage = count == samples_.size();
  int effort = samples_.size() > kLargeStore ? kHastyEffort : PyramidTree::kFullEffort;
  Gains gains;
  co_yield elements_of(Round(fresh, false, effort, gains));
  while (rounds_left_-- > 0) {
    gains = {};
    co_yield elements_of(Round(all, true, effort, gains));
    const bool hasty = last_stage && effort < PyramidTree::kFullEffort;
    if (hasty && (gains.sum < kNearlyDone * worth || rounds_left_ == 1))
      effort = PyramidTree::kFullEffort;
    if (hasty || gains.sum > worth) continue;
    if (!gains.striking.empty() && !MayVisit()) continue;
    for (size_t k = 0; k < gains.striking.size(); ++k) {
      Announce(gains.striking[k]);
      if (k % kVisitsASlice == kVisitsASlice - 1) co_yield {};
    }
    break;
  }
}

}  // namespace qbound
