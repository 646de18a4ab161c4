#include "server/estimate/vertices/vertex_method.h"

#include "server/estimate/vertices/q_learning.h"
#include "server/estimate/vertices/value_iteration.h"

namespace qbound {

std::unique_ptr<Method> VertexMethod::For(Space space, double discount, size_t memory_budget_bytes,
                                          const FixedMesh& mesh) {
  Lattice lattice(std::move(space), mesh);
  if (mesh.learner == FixedMesh::Learner::kValueIteration) {
    return std::make_unique<VertexValueIteration>(std::move(lattice), discount,
                                                  memory_budget_bytes);
  }
  return std::make_unique<VertexQLearning>(std::move(lattice), discount, memory_budget_bytes);
}

VertexMethod::VertexMethod(Lattice lattice, double discount, size_t memory_budget_bytes)
    : lattice_(std::move(lattice)),
      discount_(discount),
      estimate_(std::make_shared<Estimate>(lattice_.space())),
      budget_(memory_budget_bytes) {}

void VertexMethod::Add(std::span<const Transition> transitions) {
  for (const Transition& transition : transitions) {
    const std::optional<uint64_t> pair = lattice_.PairOf(transition.from);
    if (pair) Learn(*pair, transition);
    // The very first is a reason either way, so that the status says why nothing is learned.
    if (pair || changes_ == 0) ++changes_;
  }
}

std::string VertexMethod::Shortfall(size_t known) const {
  if (known == lattice_.pairs() ||
      lattice_.mesh().learner == FixedMesh::Learner::kNearestQLearning) {
    return "";
  }
  return "The fixed mesh has values for " + std::to_string(known) + " of its " +
         std::to_string(lattice_.pairs()) + " pairs of a vertex and an action. " +
         (at_budget()
              ? "Raise the memory budget, or use fewer vertices."
              : "It learns only from transitions that start at one; Suggest hands them out.");
}

void VertexMethod::Save(ArchiveWriter& archive) const {
  archive.Write(changes_);
  archive.Write(published_);
  SaveValues(archive);
  estimate_->Save(archive);
}

bool VertexMethod::Load(ArchiveReader& archive) {
  changes_ = archive.Read<uint64_t>();
  published_ = archive.Read<uint64_t>();
  if (!LoadValues(archive)) return false;
  estimate_ = Estimate::Load(lattice_.space(), archive);
  return estimate_ != nullptr;
}

}  // namespace qbound
