#include "server/bounds/blocks/block_prover.h"

#include "server/bounds/blocks/block_bounds.h"

namespace qbound {
namespace {

constexpr int kMostPasses = 1000;
// A slice's work, in blocks visited, and what finding V* at a successor counts as.
constexpr int kBlocksASlice = 400'000;
constexpr int kBlocksABackup = 100;
// A leaf with its planes and its parent, at the most axes.
constexpr size_t kBytesABlock = 384;
// A plane never reaches a pyramid's tip, so on replay there is always something to gain by
// dividing. That must be worth so many times the least change that is passed on.
constexpr double kWorthDividingAgain = 40;

}  // namespace

BlockProver::BlockProver(const Declaration& declaration, size_t memory_budget)
    : Prover(declaration, memory_budget),
      one_pass_(std::get<ValueSlopes>(declaration.slopes).approximator.one_pass),
      tree_(*premises_),
      holes_(std::make_shared<HoleFinder>(premises_->space(), tree_.margins().slopes)) {}

std::shared_ptr<const Bounds> BlockProver::Publish() const {
  return std::make_shared<BlockBounds>(premises_, tree_, samples_.size(), holes_);
}

// Samples leave at least twice their own room to the blocks. One that finds none is used at once.
bool BlockProver::MayWait() { return Affords(2 * (memory_bytes() - tree_.bytes())); }

void BlockProver::Absorb(const Transition& step) {
  if (MayWait()) {
    waiting_.push_back(Keep(step));
  } else {
    Use(step, false);
  }
}

void BlockProver::Revisit(int sample) {
  if (MayWait()) {
    waiting_.push_back(sample);
  } else {
    Use(samples_.Get(sample), false);
  }
}

PlaneTree::Effect BlockProver::Use(const Transition& step, bool replayed) {
  const Premises& premises = *premises_;
  const Payoff payoff = PayoffOf(premises, tree_.margins(), step);
  const Interval next = payoff.follows ? tree_.Best(Successor(premises, step)) : kEverything;
  const Interval bound =
      Intersection(BackUp(premises, tree_.margins(), payoff, next), premises.value());
  if (bound.empty()) {
    Refute(EmptyBound(step, bound), {});
    return {};
  }
  const PlaneTree::Effect effect = tree_.Update(
      {.apex = step.from,
       .bound = bound,
       .position = step.position,
       .least_gain = replayed
                         ? kWorthDividingAgain *
                               premises.Tolerance({0, std::max(bound.width(), tree_.mean_width())})
                         : premises.Tolerance(bound),
       .may_divide = [this](int depth, size_t bytes) {
         return MayRefine(depth, kBytesABlock) && Affords(2 * bytes);
       }});
  if (effect.crossed) {
    std::vector<int> involved;
    for (int sample = 0; sample < samples_.size(); ++sample) {
      if (samples_.position(sample) == *effect.crossed) involved.push_back(sample);
    }
    Refute(CrossedBounds(step, *effect.crossed), involved);
  }
  if (replayed) return effect;
  if (effect.gain == 0) tree_.Discourage(step.from);
  passes_left_ = one_pass_ ? 0 : kMostPasses;
  width_before_ = kInfinity;
  return effect;
}

// Another pass follows new transitions, or a pass that gained enough.
bool BlockProver::BeginPass() {
  const double width = tree_.mean_width();
  if (width_before_ - width <= premises_->Tolerance({0, width})) passes_left_ = 0;
  if (passes_left_ == 0 || samples_.size() == 0) return false;
  --passes_left_;
  width_before_ = width;
  remaining_ = samples_.size();
  return true;
}

bool BlockProver::Replay() {
  for (int visited = 0; visited < kBlocksASlice && !conflict_;) {
    const bool replayed = waiting_.empty();
    if (replayed && remaining_ == 0 && !BeginPass()) return false;
    const int sample = replayed ? --remaining_ : waiting_.front();
    if (!replayed) waiting_.pop_front();
    visited += kBlocksABackup + Use(samples_.Get(sample), replayed).visited;
  }
  return true;
}

void BlockProver::SaveTree(ArchiveWriter& archive) const {
  archive.Write(std::vector<int>(waiting_.begin(), waiting_.end()));
  archive.Write<uint8_t>(passes_left_ > 0 ? 1 : 0);
  tree_.Save(archive);
}

bool BlockProver::LoadTree(ArchiveReader& archive) {
  for (const int sample : archive.ReadVector<int>()) {
    if (sample < 0 || sample >= samples_.size()) return false;
    waiting_.push_back(sample);
  }
  passes_left_ = archive.Read<uint8_t>() != 0 && !one_pass_ ? kMostPasses : 0;
  return tree_.Load(archive);
}

}  // namespace qbound
