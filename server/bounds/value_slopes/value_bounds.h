#pragma once

#include "server/bounds/bounds.h"
#include "server/bounds/hole_finder.h"
#include "server/bounds/value_slopes/envelope.h"

namespace qbound {

// Answers queries from a copy of the envelope.
class ValueBounds final : public Bounds {
 public:
  ValueBounds(std::shared_ptr<const Premises> premises, const Samples& samples,
              const Envelope& envelope, std::shared_ptr<HoleFinder> holes)
      : Bounds(std::move(premises)),
        samples_(samples),
        envelope_(envelope),
        holes_(std::move(holes)) {}

  std::vector<Point> Suggest(int count, const std::optional<Box>& starts,
                             const Lending& lending) const override;
  double NoiseWidth() const override;
  std::vector<Box> Blocks(const Box& within, size_t most) const override {
    return envelope_.tree.Cover(within, most);
  }
  int blocks() const override { return envelope_.tree.leaves(); }
  int samples() const override { return samples_.size(); }

 private:
  Interval QInside(const Point& point) const override;
  Interval VInside(const Point& state) const override;
  std::vector<Point> Peaks(const Point& state, const Box& limits) const override;

  PyramidTree::Found Lowest(const Point& point, Side side, bool any_action) const;
  Point WithActionOf(int sample, Point state) const;
  Point BestAction(const Point& state, Side side) const;
  std::optional<Point> Predict(const Point& point) const;
  std::vector<Point> Reachable(int count, const Box& starts, uint64_t seed) const;

  Samples samples_;
  Envelope envelope_;
  std::shared_ptr<HoleFinder> holes_;
};

}  // namespace qbound
