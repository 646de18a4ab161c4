#pragma once

#include <atomic>

#include "server/bounds/blocks/plane_tree.h"
#include "server/bounds/bounds.h"
#include "server/bounds/hole_finder.h"

namespace qbound {

// Answers queries from a copy of the blocks.
class BlockBounds final : public Bounds {
 public:
  BlockBounds(std::shared_ptr<const Premises> premises, const PlaneTree& tree, int samples,
              std::shared_ptr<HoleFinder> holes)
      : Bounds(std::move(premises)), tree_(tree), samples_(samples), holes_(std::move(holes)) {}

  // The widest point first, as the thesis explores, and then others that are wide and far apart.
  // The thesis narrows Q* everywhere, so the starts do not count.
  std::vector<Point> Suggest(int count, const std::optional<Box>& starts,
                             const Lending& lending) const override;
  double NoiseWidth() const override { return NoiseFloor(premises(), tree_.margins()); }
  std::vector<Box> Blocks(const Box& within, size_t most) const override {
    return tree_.Cover(within, most);
  }
  int blocks() const override { return tree_.leaves(); }
  int samples() const override { return samples_; }

 private:
  Interval QInside(const Point& point) const override {
    return tree_.At(point).Widened(tree_.margins().blur);
  }
  Interval VInside(const Point& state) const override {
    return tree_.Best(state).Widened(tree_.margins().blur);
  }
  std::vector<Point> Peaks(const Point& state, const Box& limits) const override;

  PlaneTree tree_;
  int samples_;
  std::shared_ptr<HoleFinder> holes_;
  mutable std::atomic<bool> widest_given_ = false;
};

}  // namespace qbound
