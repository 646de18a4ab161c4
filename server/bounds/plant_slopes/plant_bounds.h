#pragma once

#include "server/bounds/bounds.h"
#include "server/bounds/plant_slopes/cell_map.h"
#include "server/bounds/plant_slopes/focus.h"

namespace qbound {

// Answers queries by one more backup, from the queried point rather than from its whole cell.
class PlantBounds final : public Bounds {
 public:
  PlantBounds(std::shared_ptr<const Premises> premises, Encloser encloser, const Samples& samples,
              const CellMap& map, std::shared_ptr<Leases> leases)
      : Bounds(std::move(premises)),
        encloser_(std::move(encloser)),
        samples_(samples),
        map_(map),
        leases_(std::move(leases)) {}

  std::vector<Point> Suggest(int count, const std::optional<Box>& starts,
                             const Lending& lending) const override {
    return Focus(encloser_, samples_, map_, count, starts, *leases_, lending);
  }
  double NoiseWidth() const override;
  std::vector<Box> Blocks(const Box& within, size_t most) const override {
    return map_.cells.Cover(within, most);
  }
  int blocks() const override { return map_.cells.leaves(); }
  int samples() const override { return samples_.size(); }

 private:
  Interval QInside(const Point& point) const override;
  Interval VInside(const Point& state) const override;
  std::vector<Point> Peaks(const Point& state, const Box& limits) const override;

  Box Around(const Point& point) const;
  Interval Back(int anchor, const Box& inputs) const;
  Point WithAnchorsAction(Point state, int anchor) const;

  Encloser encloser_;
  Samples samples_;
  CellMap map_;
  std::shared_ptr<Leases> leases_;
};

}  // namespace qbound
