#pragma once

#include <deque>

#include "server/bounds/paged_array.h"
#include "server/space/box.h"

namespace qbound {

// A partition of a box, made by halving one block along one axis at a time. Every block, halved or
// not, carries a `Data`. Block 0 is the whole box. `space` must outlive the tree and its copies.
template <typename Data>
class BlockTree {
 public:
  struct Block {
    double cut = 0;  // points at or above it belong to the second half
    Interval span;   // the block's extent along `axis`
    int halves = 0;  // the first half's index, with the second next to it; 0 for a leaf
    unsigned axis : 4 = 0;
    unsigned parent : 28 = 0;
    Data data;

    bool leaf() const { return halves == 0; }
    int HalfOf(const Point& point) const { return point[axis] >= cut ? 1 : 0; }
  };

  struct Place {
    int block = 0;
    int depth = 0;
    Box box;
  };

  BlockTree(const Space& space, const Data& whole) : space_(&space), box_(space.box()) {
    blocks_.Append({.data = whole});
  }

  int size() const { return blocks_.size(); }
  int leaves() const { return (size() + 1) / 2; }
  size_t bytes() const { return blocks_.bytes(); }
  const Block& operator[](int block) const { return blocks_[block]; }
  Data& Edit(int block) { return blocks_.Edit(block).data; }

  Place Root() const { return {.box = box_}; }

  // Moves `place` into one half of its block.
  void Enter(Place& place, int half) const {
    const Block& block = blocks_[place.block];
    place.box[block.axis] = Half(space_->axes[block.axis], block.span, block.cut, half);
    place.block = block.halves + half;
    ++place.depth;
  }

  Place Find(const Point& point) const {
    Place place = Root();
    while (!blocks_[place.block].leaf()) Enter(place, blocks_[place.block].HalfOf(point));
    return place;
  }

  Box BoxOf(int index) const {
    Box box = box_;
    for (unsigned known = 0; index != 0; index = blocks_[index].parent) {
      const Block& parent = blocks_[blocks_[index].parent];
      if ((known >> parent.axis & 1) != 0) continue;
      known |= 1U << parent.axis;
      box[parent.axis] =
          Half(space_->axes[parent.axis], parent.span, parent.cut, index - parent.halves);
    }
    return box;
  }

  int LeafOf(const Point& point) const {
    int index = 0;
    for (const Block* block = &blocks_[0]; !block->leaf(); block = &blocks_[index]) {
      index = block->halves + block->HalfOf(point);
    }
    return index;
  }

  // The leaves that meet `within`; or, if they are more than `most`, the larger blocks above them.
  std::vector<Box> Cover(const Box& within, size_t most) const {
    std::vector<Box> cover;
    for (std::deque<Place> open{Root()}; !open.empty(); open.pop_front()) {
      const Block& block = blocks_[open.front().block];
      if (block.leaf() || cover.size() + open.size() >= most) {
        cover.push_back(open.front().box);
        continue;
      }
      if (within[block.axis].lo < block.cut) Enter(open.emplace_back(open.front()), 0);
      if (within[block.axis].hi >= block.cut) Enter(open.emplace_back(open.front()), 1);
    }
    return cover;
  }

  // Halves a leaf; both halves start with its data. Returns the first half's index.
  int Halve(const Place& leaf, int axis) {
    return Halve(leaf, axis, Cut(space_->axes[axis], leaf.box[axis]));
  }

  int Halve(const Place& leaf, int axis, double cut) {
    const Data data = blocks_[leaf.block].data;
    const Block half{.parent = static_cast<unsigned>(leaf.block), .data = data};
    const int halves = blocks_.Append(half);
    blocks_.Append(half);
    Block& whole = blocks_.Edit(leaf.block);
    whole.cut = cut;
    whole.span = leaf.box[axis];
    whole.halves = halves;
    whole.axis = axis;
    return halves;
  }

 private:
  const Space* space_;
  Box box_;
  PagedArray<Block> blocks_;
};

}  // namespace qbound
