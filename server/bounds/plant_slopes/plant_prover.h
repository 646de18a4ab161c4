#pragma once

#include <vector>

#include "server/bounds/plant_slopes/cell_map.h"
#include "server/bounds/plant_slopes/cell_sweeper.h"
#include "server/bounds/plant_slopes/focus.h"
#include "server/bounds/prover.h"

namespace qbound {

// Bounds from the slopes of one step of the plant. The data alone shape the cells: an option keeps
// the sample nearest its centre, and is halved when a second one falls into it. So where the
// samples go, the resolution follows, and a rebuild from the log gives the same cells.
class PlantProver final : public Prover {
 public:
  PlantProver(const Declaration& declaration, size_t memory_budget);

  std::shared_ptr<const Bounds> Publish() const override;

 private:
  using Place = BlockTree<CellMap::Cell>::Place;

  void Absorb(const Transition& step) override;
  bool Replay() override;
  void SaveTree(ArchiveWriter& archive) const override;
  bool LoadTree(ArchiveReader& archive) override;
  size_t tree_bytes() const override { return map_.bytes() + sweeper_.bytes(); }

  int CheckAgainstOthers(const Transition& step, const Place& cell);
  void HalveCell(const Place& cell, int axis);
  void HalveOption(int option, int axis);
  int ActionHalves(int actions, int axis);
  int PartingAxis(int anchor, const Point& input, const Box& inputs, bool actions_too) const;
  bool LoadBlock(ArchiveReader& archive, const Place& place);

  Encloser encloser_;
  CellMap map_;
  CellSweeper sweeper_;
  std::shared_ptr<Leases> leases_;
  std::vector<int> action_halves_;  // by row of the action boxes: its first half's, or 0
};

}  // namespace qbound
