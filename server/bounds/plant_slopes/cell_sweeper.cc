#include "server/bounds/plant_slopes/cell_sweeper.h"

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

int CellSweeper::MostSweeps() const {
  const double horizon = std::min(kLongestSweptHorizon, 1 / (1 - map_.premises->discount()));
  const double fresh = 1 - static_cast<double>(rested_samples_) / std::max(1, samples_.size());
  return kFewestSweeps + kSmallMapBudget / map_.options.size() +
         static_cast<int>(kHorizonsOfSweeps * horizon * fresh * fresh);
}

void CellSweeper::Rest() {
  wanted_ = false;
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

void CellSweeper::Back(int option, Side side) {
  Memo& memo = memos_.Edit(option)[side];
  const CellMap::Option& choice = map_.options[option];
  memo.stale = 0;
  if (choice.anchor == CellMap::kNone) return;
  Box inputs = map_.Inputs(box_, choice);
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
  cost_ += kBackupCost;
}

// The last best one first: it spares most of the others their backup.
template <typename Visit>
void CellSweeper::ForEachOption(const CellMap::Cell& cell, Side side, Visit visit) {
  const int favourite = cell.best[side];
  visit(favourite);
  for (int o = cell.first_option; o != CellMap::kNone; o = map_.options[o].next, ++cost_) {
    if (o != favourite) visit(o);
  }
}

// Upper bounds only fall, so an option needs a new backup only if it would otherwise be the
// highest.
double CellSweeper::BackUpper(CellMap::Cell& cell, double tolerance) {
  double upper = -kInfinity;
  ForEachOption(cell, kUpper, [&](int option) {
    const Memo& memo = memos_[option][kUpper];
    if (memo.bound > upper && Potential(memo, kUpper) > tolerance) Back(option, kUpper);
    if (memo.bound > upper) {
      upper = memo.bound;
      cell.best[kUpper] = option;
    }
  });
  return upper;
}

double CellSweeper::BackLower(CellMap::Cell& cell, double tolerance) {
  double lower = cell.value.lo;
  ForEachOption(cell, kLower, [&](int option) {
    const Memo& memo = memos_[option][kLower];
    // An option that is certainly worse than another is never looked at again.
    if (memos_[option][kUpper].bound < lower) return;
    const double potential = Potential(memo, kLower);
    if (potential <= tolerance || (memo.stale == 0 && potential - memo.bound <= lower)) return;
    Back(option, kLower);
    if (-memo.bound > lower) {
      lower = -memo.bound;
      cell.best[kLower] = option;
    }
  });
  return lower;
}

void CellSweeper::Update(int block) {
  const CellMap::Cell old = map_.cells[block].data;
  CellMap::Cell cell = old;
  const double tolerance = kLooser * map_.premises->Tolerance(old.value);
  cell.value.hi = std::min(cell.value.hi, BackUpper(cell, tolerance));
  cell.value.lo = BackLower(cell, tolerance);
  if (cell.value == old.value && cell.best == old.best) return;
  map_.cells.Edit(block) = cell;
  wanted_ |= old.value.width() - cell.value.width() > tolerance;
  if (cell.value.empty()) crossed_ = block;
}

// Moves the depth-first walk on by one block.
void CellSweeper::Step() {
  Frame& frame = stack_.back();
  const auto block = map_.cells[frame.block];
  if (block.leaf()) {
    Update(frame.block);
  } else if (frame.halves_done < 2) {
    const int backwards = ((direction_ ^ (direction_ >> 1)) >> block.axis) & 1;  // a Gray code
    const int half = frame.halves_done++ ^ backwards;
    box_[block.axis] = Half(map_.premises->space().axes[block.axis], block.span, block.cut, half);
    stack_.push_back({block.halves + half, 0});
    return;
  } else {
    box_[block.axis] = block.span;
    const Interval hull =
        Hull(map_.cells[block.halves].data.value, map_.cells[block.halves + 1].data.value);
    if (hull != block.data.value) map_.cells.Edit(frame.block).value = hull;
  }
  stack_.pop_back();
}

bool CellSweeper::Sweep() {
  for (cost_ = 0; cost_ < kSliceCells && !crossed_; ++cost_) {
    if (stack_.empty()) {
      if (!wanted_ || swept_++ >= MostSweeps()) {
        Rest();
        return false;
      }
      wanted_ = false;
      direction_ = (direction_ + 1) % (1 << map_.premises->space().states);
      stack_.push_back({0, 0});
    }
    Step();
  }
  return !crossed_;
}

}  // namespace qbound
