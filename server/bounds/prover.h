#pragma once

#include <memory>
#include <optional>

#include "server/bounds/bounds.h"
#include "server/bounds/repeats.h"
#include "server/bounds/samples.h"
#include "server/space/learner.h"

namespace qbound {

// Learns bounds under a declaration, until a conflict refutes it. Every bound holds at every
// moment, so work may stop anywhere.
class Prover : public Learner {
 public:
  // The prover for the declaration's kind of slopes; null if it has none.
  static std::unique_ptr<Prover> For(const Declaration& declaration, size_t memory_budget);

  void Add(std::span<const Transition> transitions) final;
  bool Work() final { return !conflict_ && Replay() && !conflict_; }
  bool spent() const final { return conflict_.has_value(); }
  void Save(ArchiveWriter& archive) const final;
  bool Load(ArchiveReader& archive) final;

  // Not to be served once there is a conflict.
  virtual std::shared_ptr<const Bounds> Publish() const = 0;
  const std::optional<Conflict>& conflict() const { return conflict_; }
  // The position after the last transition that was added, since it was made or loaded.
  uint64_t reached() const { return reached_; }

  size_t memory_bytes() const { return samples_.bytes() + repeats_.bytes() + tree_bytes(); }
  void set_memory_budget(size_t bytes) { memory_budget_ = bytes; }
  // Some transitions were checked but not kept.
  bool at_budget() const { return at_budget_; }

 protected:
  Prover(const Declaration& declaration, size_t memory_budget);

  // Whether the budget has room to halve a leaf at `depth`. Two thirds of the budget go to
  // whoever comes; the rest is kept for large blocks, so that a plant which has sat in one place
  // for months can still learn about another.
  bool MayRefine(int depth, size_t bytes_a_leaf);

  // Whether the budget has room for so much more.
  bool Affords(size_t bytes);

  // Adds `step` to the working set.
  int Keep(const Transition& step);

  // Fills the conflict's evidence up with the latest samples.
  void Refute(Conflict conflict, const std::vector<int>& involved);

  static constexpr int kEvidence = 1000;

  std::shared_ptr<const Premises> premises_;
  Samples samples_;
  std::optional<Conflict> conflict_;

 private:
  void Examine(std::span<const Transition> transitions);

  // `step` has a new input, which is certainly in the box.
  virtual void Absorb(const Transition& step) = 0;
  // A transition has repeated the sample's input, and agrees with it.
  virtual void Revisit(int /*sample*/) {}
  virtual bool Replay() = 0;
  virtual void SaveTree(ArchiveWriter& archive) const = 0;
  virtual bool LoadTree(ArchiveReader& archive) = 0;
  virtual size_t tree_bytes() const = 0;

  Repeats repeats_;
  size_t memory_budget_;
  bool at_budget_ = false;
  uint64_t reached_ = 0;
};

}  // namespace qbound
