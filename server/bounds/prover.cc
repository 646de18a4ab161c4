#include "server/bounds/prover.h"

#include <bit>

#include "absl/container/flat_hash_set.h"
#include "server/bounds/blocks/block_prover.h"
#include "server/bounds/plant_slopes/plant_prover.h"
#include "server/bounds/value_slopes/value_prover.h"

namespace qbound {

std::unique_ptr<Prover> Prover::For(const Declaration& declaration, size_t memory_budget) {
  if (const auto* value = std::get_if<ValueSlopes>(&declaration.slopes)) {
    if (value->approximator.kind != Approximator::Kind::kPyramids) {
      return std::make_unique<BlockProver>(declaration, memory_budget);
    }
    return std::make_unique<ValueProver>(declaration, memory_budget);
  }
  if (std::holds_alternative<PlantSlopes>(declaration.slopes)) {
    return std::make_unique<PlantProver>(declaration, memory_budget);
  }
  return nullptr;
}

Prover::Prover(const Declaration& declaration, size_t memory_budget)
    : premises_(std::make_shared<Premises>(declaration)),
      samples_(premises_->space()),
      repeats_(*premises_, samples_),
      memory_budget_(memory_budget) {}

void Prover::Add(std::span<const Transition> transitions) {
  if (!transitions.empty()) reached_ = transitions.back().position + 1;
  if (conflict_) return;
  Examine(transitions);
  if (!conflict_) return;
  const auto given = transitions.first(std::min<size_t>(transitions.size(), kEvidence / 2));
  conflict_->context.assign(given.begin(), given.end());
  for (int sample = std::max(0, samples_.size() - kEvidence / 2); sample < samples_.size();
       ++sample) {
    conflict_->context.push_back(samples_.Get(sample));
  }
}

void Prover::Examine(std::span<const Transition> transitions) {
  for (Transition step : transitions) {
    if (conflict_) return;
    if (!step.BearsOnBounds()) continue;
    conflict_ = premises_->CheckAlone(step);
    const std::optional<Point> start = premises_->Inside(step.from);
    if (conflict_ || !start) continue;
    step.from = *start;
    if (const std::optional<int> same = repeats_.Find(step.from)) {
      conflict_ = repeats_.Check(*same, step);
      if (!conflict_) Revisit(*same);
    } else {
      Absorb(step);
    }
  }
}

bool Prover::MayRefine(int depth, size_t bytes_a_leaf) {
  const size_t used = memory_bytes();
  const size_t reserve = memory_budget_ / 6;
  const int even_depth = static_cast<int>(std::bit_width(reserve / bytes_a_leaf)) - 1;
  // The last sixth is left for what grows in steps, or after a sample is admitted.
  const bool room = used < 4 * reserve || (used < 5 * reserve && depth < even_depth);
  at_budget_ |= !room;
  return room;
}

bool Prover::Affords(size_t bytes) {
  const bool room = memory_bytes() + bytes <= memory_budget_;
  at_budget_ |= !room;
  return room;
}

int Prover::Keep(const Transition& step) {
  const int sample = samples_.Append(step);
  repeats_.Remember(sample);
  return sample;
}

void Prover::Refute(Conflict conflict, const std::vector<int>& involved) {
  absl::flat_hash_set<int> taken;
  const auto take = [&](int sample) {
    if (std::ssize(taken) < kEvidence && taken.insert(sample).second) {
      conflict.evidence.push_back(samples_.Get(sample));
    }
  };
  std::ranges::for_each(involved, take);
  for (int sample = std::max(0, samples_.size() - kEvidence); sample < samples_.size(); ++sample) {
    take(sample);
  }
  conflict_ = std::move(conflict);
}

void Prover::Save(ArchiveWriter& archive) const {
  archive.Write<uint8_t>(at_budget_ ? 1 : 0);
  samples_.Save(archive);
  SaveTree(archive);
}

bool Prover::Load(ArchiveReader& archive) {
  const bool was_at_budget = archive.Read<uint8_t>() != 0;
  if (!samples_.Load(archive)) return false;
  for (int sample = 0; sample < samples_.size(); ++sample) {
    if (!Contains(premises_->box(), samples_.From(sample), AllAxes(premises_->space()))) {
      return false;
    }
    repeats_.Remember(sample);
  }
  const bool loaded = LoadTree(archive) && archive.ok();
  at_budget_ = was_at_budget;
  return loaded;
}

}  // namespace qbound
