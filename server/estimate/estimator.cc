#include "server/estimate/estimator.h"

#include <algorithm>
#include <bit>

namespace qbound {
namespace {

size_t WorkingSetCapacity(size_t budget) {
  return std::bit_floor(std::clamp<size_t>(budget / 8 / sizeof(Witness), 64, 8192));
}

}  // namespace

Estimator::Estimator(Space space, double discount, size_t memory_budget_bytes)
    : space_(std::move(space)),
      discount_(discount),
      budget_(memory_budget_bytes),
      working_set_(space_, WorkingSetCapacity(budget_)),
      estimate_(std::make_shared<Estimate>(space_)) {}

void Estimator::Add(std::span<const Transition> transitions) {
  for (const Transition& transition : transitions) working_set_.Add(transition);
  added_ += transitions.size();
}

bool Estimator::Due() const {
  return added_ > planned_ && added_ - planned_ >= (planned_ < 30'000 ? planned_ / 4 : planned_);
}

double Estimator::WantedMoves() const { return std::min(2000 + 50.0 * added_, 1e6); }

double Estimator::AffordableMoves() const {
  return 0.5 * budget_ / (Graph::BytesPerMove(space_.states) + 32);
}

bool Estimator::Work() {
  if (!planner_) {
    if (!Due()) return false;
    planning_ = added_;
    planner_ = std::make_unique<Planner>(Planner::Order{space_, discount_, working_set_.witnesses(),
                                                        std::min(WantedMoves(), AffordableMoves()),
                                                        estimate_});
  }
  if (auto estimate = planner_->Work()) {
    estimate_ = std::move(estimate);
    planned_ = planning_;
    planner_.reset();
  }
  return planner_ || Due();
}

void Estimator::Save(ArchiveWriter& archive) const {
  archive.Write(added_);
  archive.Write(planned_);
  working_set_.Save(archive);
  estimate_->Save(archive);
}

bool Estimator::Load(ArchiveReader& archive) {
  added_ = archive.Read<uint64_t>();
  planned_ = archive.Read<uint64_t>();
  if (!working_set_.Load(archive)) return false;
  estimate_ = Estimate::Load(space_, archive);
  return estimate_ && planned_ <= added_ && working_set_.witnesses().empty() == (added_ == 0);
}

size_t Estimator::memory_bytes() const {
  return working_set_.memory_bytes() + estimate_->memory_bytes() +
         (planner_ ? planner_->memory_bytes() : 0);
}

bool Estimator::at_budget() const { return WantedMoves() > AffordableMoves(); }

}  // namespace qbound
