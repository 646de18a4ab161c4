#pragma once

#include <vector>

#include "server/bounds/value_slopes/pyramid_tree.h"

namespace qbound {

// Who waits for news of whom. Each sample watches at most one other for each side of its bound.
class Audience {
 public:
  void Append() {
    firsts_.push_back(kNone);
    seats_.resize(seats_.size() + 2);
  }

  void Watch(int watcher, Side side, int watched) {
    const int index = 2 * watcher + side;
    Seat& seat = seats_[index];
    if (seat.watched == watched) return;
    if (seat.next != kNone) seats_[seat.next].previous = seat.previous;
    if (seat.watched != kNone) {
      (seat.previous == kNone ? firsts_[seat.watched] : seats_[seat.previous].next) = seat.next;
    }
    seat = {.watched = watched};
    if (watched == kNone) return;
    seat.next = std::exchange(firsts_[watched], index);
    if (seat.next != kNone) seats_[seat.next].previous = index;
  }

  template <typename Visit>
  void ForEachWatcher(int watched, Visit visit) const {
    for (int index = firsts_[watched]; index != kNone; index = seats_[index].next) visit(index / 2);
  }

  size_t bytes() const { return firsts_.size() * sizeof(int) + seats_.size() * sizeof(Seat); }

 private:
  static constexpr int kNone = PyramidTree::kNone;

  // In the list of those who watch one sample.
  struct Seat {
    int watched = kNone;
    int previous = kNone;
    int next = kNone;
  };

  std::vector<int> firsts_;  // by the watched sample
  std::vector<Seat> seats_;  // by the watcher and its side
};

}  // namespace qbound
