#include "server/estimate/mesh_method.h"

#include <algorithm>
#include <bit>

#include "server/estimate/parameters.h"

namespace qbound {
namespace {

constexpr size_t kTrickle = 64;  // transitions at a time, as from a plant that is on line

// Planning holds a copy of the working set, and samples made from it.
size_t WorkingSetCapacity(size_t budget) {
  return std::bit_floor(std::clamp<size_t>(budget / 10 / sizeof(Witness), 64, 8192));
}

}  // namespace

MeshMethod::MeshMethod(Space space, double discount, size_t memory_budget_bytes,
                       EstimatorOptions options)
    : space_(std::move(space)),
      discount_(discount),
      budget_(memory_budget_bytes),
      options_(std::move(options)),
      working_set_(space_, WorkingSetCapacity(budget_), options_.window),
      schedule_(options_.window),
      estimate_(std::make_shared<Estimate>(space_)) {}

void MeshMethod::Add(std::span<const Transition> transitions) {
  for (const Transition& transition : transitions) {
    working_set_.Add(transition);
    schedule_.Observe(estimate_->explorer(), Lift(space_, transition, 0),
                      transitions.size() > kTrickle);
  }
}

// In proportion to the log, so that planning costs about the same for each transition.
double MeshMethod::WantedMoves() const {
  const double each = space_.parameters.empty() ? 1 : 4;  // they need vertices, and no data
  return std::min(each * (2000 + 50.0 * schedule_.counted()), 1.25e6);
}

double MeshMethod::AffordableMoves() const {
  const int axes = space_.states + static_cast<int>(space_.parameters.size());
  return 0.6 * budget_ / (Graph::BytesPerMove(axes) + Planner::kBytesPerVertex / 2.0);
}

bool MeshMethod::Work() {
  if (!planner_) {
    if (!schedule_.due()) return false;
    planning_ = schedule_.transitions();
    planner_ = std::make_unique<Planner>(
        Planner::Order{space_, discount_, options_.reward, working_set_.Witnesses(),
                       std::min(WantedMoves(), AffordableMoves()), estimate_});
  }
  if (planner_->Work()) return true;
  if (planner_->result()) estimate_ = planner_->result();
  planner_.reset();
  schedule_.Planned(planning_, estimate_->explorer());
  return schedule_.due();
}

void MeshMethod::Save(ArchiveWriter& archive) const {
  schedule_.Save(archive);
  working_set_.Save(archive);
  estimate_->Save(archive);
}

bool MeshMethod::Load(ArchiveReader& archive) {
  if (!schedule_.Load(archive) || !working_set_.Load(archive)) return false;
  estimate_ = Estimate::Load(space_, archive);
  return estimate_ && working_set_.empty() == (schedule_.transitions() == 0);
}

size_t MeshMethod::memory_bytes() const {
  return working_set_.memory_bytes() + estimate_->memory_bytes() +
         (planner_ ? planner_->memory_bytes() : 0);
}

}  // namespace qbound
