#pragma once

#include "server/estimate/method.h"
#include "server/estimate/vertices/lattice.h"

namespace qbound {

// What Cho's learners share. They have no model: they keep a value for each pair of a vertex and an
// action, and interpolate between the vertices.
class VertexMethod : public Method {
 public:
  static std::unique_ptr<Method> For(Space space, double discount, size_t memory_budget_bytes,
                                     const FixedMesh& mesh);

  VertexMethod(Lattice lattice, double discount, size_t memory_budget_bytes);

  void Add(std::span<const Transition> transitions) final;
  void Save(ArchiveWriter& archive) const final;
  bool Load(ArchiveReader& archive) final;

  std::shared_ptr<const Estimate> estimate() const final { return estimate_; }
  bool at_budget() const final { return memory_bytes() >= budget_; }

 protected:
  // Of what follows the transition.
  double DiscountOf(const Transition& transition) const {
    return transition.terminated ? 0 : std::pow(discount_, transition.periods);
  }

  // A sentence on the pairs that are missing, if only so many are known; or nothing.
  std::string Shortfall(size_t known) const;

  const Lattice lattice_;
  const double discount_;
  std::shared_ptr<const Estimate> estimate_;
  uint64_t changes_ = 0;    // counts the reasons for a new estimate
  uint64_t published_ = 0;  // those behind `estimate_`

 private:
  // At the budget it may leave out what would take more memory.
  virtual void Learn(uint64_t pair, const Transition& transition) = 0;
  virtual void SaveValues(ArchiveWriter& archive) const = 0;
  virtual bool LoadValues(ArchiveReader& archive) = 0;

  const size_t budget_;
};

}  // namespace qbound
