#pragma once

#include <optional>
#include <vector>

#include "server/bounds/plant_slopes/cell_map.h"

namespace qbound {

// Interval value iteration over a cell map, by Gauss-Seidel sweeps that change direction. A few
// hundred cells at a time are backed up side by side, and then written.
//
// A backup is repeated only if it can matter: each option remembers the block that decided its
// bound, and that bound cannot move by more than γ times what the block's has moved.
//
// Samples that trickle into a large map get their own cells backed up, and each moves the sweep on
// by a fixed amount. So their cost does not grow with the map.
class CellSweeper {
 public:
  // All three must outlive this.
  CellSweeper(const Encloser& encloser, const Samples& samples, CellMap& map);

  // The option's anchor has changed.
  void Reconsider(int option);
  // The map's newest option took over a part of `option`.
  void Inherit(int option);

  // A new sample anchors an option of this cell.
  void Welcome(int cell);

  // Does a slice of a sweep. False once the bounds rest, or cross.
  bool Sweep();
  bool settled() const { return stack_.empty() && !wanted_; }
  void Rest();

  // The cell whose bounds crossed.
  std::optional<int> crossed() const { return crossed_; }
  size_t bytes() const { return memos_.bytes(); }

 private:
  // An option's last backup on one side. The upper one holds for all of its actions, and the lower
  // one for its anchor's action, which is all that V* needs.
  struct Memo {
    double bound = kInfinity;
    float witness_bound = 0;
    int witness : 30 = CellMap::kNone;
    unsigned witness_was_leaf : 1 = 0;
    unsigned stale : 1 = 1;
  };

  struct Frame {
    int block;
    int halves_done;
  };

  // A block's turn in a sweep.
  struct Turn {
    int block;
    Box box;
    CellMap::Cell cell;  // what it becomes
    int cost = 1;
  };

  int MostSweeps() const;
  bool Trickling() const;
  double Potential(const Memo& memo, Side side) const;
  void Back(int option, Side side, Turn& turn);
  template <typename Visit>
  void ForEachOption(Turn& turn, Side side, Visit visit);
  double BackUpper(Turn& turn, double tolerance);
  double BackLower(Turn& turn, double tolerance);
  void Update(Turn& turn);
  void Write(const Turn& turn);
  void Step();

  const Encloser& encloser_;
  const Samples& samples_;
  CellMap& map_;
  PagedArray<std::array<Memo, 2>> memos_;  // by option

  std::vector<Frame> stack_;
  std::vector<Turn> turns_;
  Box box_;            // of the block on top of the stack
  int direction_ = 0;  // one bit an axis
  int swept_ = 0;      // since the last new sample
  int rested_samples_ = 0;
  std::vector<int> welcomed_;  // cells, in a trickle
  int64_t allowance_ = 0;      // of work, in a trickle
  bool wanted_ = false;        // another sweep is due
  std::optional<int> crossed_;
};

}  // namespace qbound
