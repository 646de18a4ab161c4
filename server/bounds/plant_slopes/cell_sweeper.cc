#include "server/bounds/plant_slopes/cell_sweeper.h"

#include "server/parallel/parallel.h"

namespace qbound {
namespace {

// The cap on effort after new samples: a few sweeps, more while they are cheap, and up to some
// horizons' worth when most of the samples are new.
constexpr int kFewestSweeps = 3;
constexpr int kSmallMapBudget = 500'000;
constexpr double kHorizonsOfSweeps = 5;
constexpr double kLongestSweptHorizon = 200;
// A sweep costs more than one along links, so it stops sooner.
constexpr double kLooser = 4;

// A slice's work, in blocks and options visited. A backup costs about kBackupCost of those.
constexpr int kSliceCells = 1'000'000;
constexpr int kBackupCost = 20;

// A trickle is at most this share of new samples, in a map of more options than this.
constexpr int kTrickleShare = 64;
constexpr int kSmallMapOptions = 32'768;
constexpr int kCostASample = 4000;

// Cells that are backed up together do not see each other's news, so they are a small share.
constexpr int kMostTogether = 2048;
constexpr int kFewestGroups = 64;

}  // namespace

CellSweeper::CellSweeper(const Encloser& encloser, const Samples& samples, CellMap& map)
    : encloser_(encloser), samples_(samples), map_(map), box_(map.premises->box()) {
  memos_.Append();
}

void CellSweeper::Reconsider(int option) {
  for (Memo& memo : memos_.Edit(option)) memo.stale = 1;
  wanted_ = true;
  swept_ = 0;
}

bool CellSweeper::Trickling() const {
  return map_.options.size() > kSmallMapOptions &&
         samples_.size() - rested_samples_ <= samples_.size() / kTrickleShare;
}

void CellSweeper::Welcome(int cell) {
  if (!Trickling()) return;
  welcomed_.push_back(cell);
  allowance_ += kCostASample;
}

int CellSweeper::MostSweeps() const {
  const double horizon = std::min(kLongestSweptHorizon, 1 / (1 - map_.premises->discount()));
  const double fresh = 1 - static_cast<double>(rested_samples_) / std::max(1, samples_.size());
  return kFewestSweeps + kSmallMapBudget / map_.options.size() +
         static_cast<int>(kHorizonsOfSweeps * horizon * fresh * fresh);
}

void CellSweeper::Rest() {
  wanted_ = false;
  allowance_ = 0;
  rested_samples_ = samples_.size();
}

void CellSweeper::Inherit(int option) {
  Reconsider(option);
  memos_.Append(std::array(memos_[option]));
}

// How far a new backup could lower the memo's bound.
double CellSweeper::Potential(const Memo& memo, Side side) const {
  if (memo.stale != 0) return kInfinity;
  if (memo.witness == CellMap::kNone) return 0;
  const auto& witness = map_.cells[memo.witness];
  if (memo.witness_was_leaf != 0 && !witness.leaf()) return kInfinity;
  const auto now = static_cast<float>(Height(witness.data.value, side));
  // Within float's resolution, movement cannot be told from rest.
  return std::max<double>(memo.witness_bound - now, 0x1p-22 * std::abs(now));
}

void CellSweeper::Back(int option, Side side, Turn& turn) {
  Memo& memo = memos_.Edit(option)[side];
  const CellMap::Option& choice = map_.options[option];
  memo.stale = 0;
  if (choice.anchor == CellMap::kNone) return;
  Box inputs = map_.Inputs(turn.box, choice);
  if (side == kLower) {
    const Space& space = map_.premises->space();
    for (int i = space.states; i < space.size(); ++i) {
      inputs[i] = {samples_.from(choice.anchor)[i], samples_.from(choice.anchor)[i]};
    }
  }
  const CellMap::Backed backed =
      map_.Back(encloser_.Enclose(samples_, choice.anchor, inputs), side);
  memo.bound = side == kUpper ? std::min(memo.bound, backed.bound) : backed.bound;
  memo.witness = backed.witness;
  memo.witness_bound = static_cast<float>(backed.witness_bound);
  memo.witness_was_leaf = backed.witness != CellMap::kNone && map_.cells[backed.witness].leaf();
  turn.cost += kBackupCost;
}

// The last best one first: it spares most of the others their backup.
template <typename Visit>
void CellSweeper::ForEachOption(Turn& turn, Side side, Visit visit) {
  const CellMap::Cell& cell = turn.cell;
  const int favourite = cell.best[side];
  visit(favourite);
  for (int o = cell.first_option; o != CellMap::kNone; o = map_.options[o].next, ++turn.cost) {
    if (o != favourite) visit(o);
  }
}

// Upper bounds only fall, so an option needs a new backup only if it would otherwise be the
// highest.
double CellSweeper::BackUpper(Turn& turn, double tolerance) {
  double upper = -kInfinity;
  ForEachOption(turn, kUpper, [&](int option) {
    const Memo& memo = memos_[option][kUpper];
    if (memo.bound > upper && Potential(memo, kUpper) > tolerance) Back(option, kUpper, turn);
    if (memo.bound > upper) {
      upper = memo.bound;
      turn.cell.best[kUpper] = option;
    }
  });
  return upper;
}

double CellSweeper::BackLower(Turn& turn, double tolerance) {
  double lower = turn.cell.value.lo;
  ForEachOption(turn, kLower, [&](int option) {
    const Memo& memo = memos_[option][kLower];
    // An option that is certainly worse than another is never looked at again.
    if (memos_[option][kUpper].bound < lower) return;
    const double potential = Potential(memo, kLower);
    if (potential <= tolerance || (memo.stale == 0 && potential - memo.bound <= lower)) return;
    Back(option, kLower, turn);
    if (-memo.bound > lower) {
      lower = -memo.bound;
      turn.cell.best[kLower] = option;
    }
  });
  return lower;
}

// Changes only the turn and the memos of its own options.
void CellSweeper::Update(Turn& turn) {
  if (!map_.cells[turn.block].leaf()) return;
  Interval& value = turn.cell.value;
  const double tolerance = kLooser * map_.premises->Tolerance(value);
  value.hi = std::min(value.hi, BackUpper(turn, tolerance));
  value.lo = BackLower(turn, tolerance);
}

void CellSweeper::Write(const Turn& turn) {
  const auto block = map_.cells[turn.block];
  const CellMap::Cell& old = block.data;
  if (!block.leaf()) {
    const Interval hull =
        Hull(map_.cells[block.halves].data.value, map_.cells[block.halves + 1].data.value);
    if (hull != old.value) map_.cells.Edit(turn.block).value = hull;
    return;
  }
  if (turn.cell.value == old.value && turn.cell.best == old.best) return;
  map_.cells.Edit(turn.block) = turn.cell;
  wanted_ |=
      old.value.width() - turn.cell.value.width() > kLooser * map_.premises->Tolerance(old.value);
  if (turn.cell.value.empty()) crossed_ = turn.block;
}

// Moves the depth-first walk on. A block gets its turn after its halves.
void CellSweeper::Step() {
  Frame& frame = stack_.back();
  const auto& block = map_.cells[frame.block];
  if (!block.leaf() && frame.halves_done < 2) {
    const int backwards = ((direction_ ^ (direction_ >> 1)) >> block.axis) & 1;  // a Gray code
    const int half = frame.halves_done++ ^ backwards;
    box_[block.axis] = Half(map_.premises->space().axes[block.axis], block.span, block.cut, half);
    stack_.push_back({block.halves + half, 0});
    return;
  }
  if (!block.leaf()) box_[block.axis] = block.span;
  turns_.push_back({frame.block, box_, block.data});
  stack_.pop_back();
}

bool CellSweeper::Sweep() {
  const int together = std::clamp(map_.cells.size() / kFewestGroups, 1, kMostTogether);
  int cost = 0;
  for (; !welcomed_.empty() && cost < kSliceCells && !crossed_; welcomed_.pop_back()) {
    const int cell = welcomed_.back();
    Turn turn{cell, map_.cells.BoxOf(cell), map_.cells[cell].data};
    Update(turn);
    Write(turn);
    cost += turn.cost;
  }
  while (cost < kSliceCells && !crossed_) {
    if (Trickling() && allowance_ <= 0) {
      rested_samples_ = samples_.size();
      return false;
    }
    if (stack_.empty()) {
      if (!wanted_ || swept_++ >= MostSweeps()) {
        Rest();
        return false;
      }
      wanted_ = false;
      direction_ = (direction_ + 1) % (1 << map_.premises->space().states);
      stack_.push_back({0, 0});
    }
    turns_.clear();
    while (!stack_.empty() && std::ssize(turns_) < together) Step();
    ParallelFor(static_cast<int>(turns_.size()), 64, [this](int first, int end) {
      for (int k = first; k < end; ++k) Update(turns_[k]);
    });
    for (const Turn& turn : turns_) {
      Write(turn);
      cost += turn.cost;
      if (Trickling()) allowance_ -= turn.cost;
    }
  }
  return !crossed_;
}

}  // namespace qbound
