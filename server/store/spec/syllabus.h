#pragma once

#include <atomic>
#include <memory>

#include "server/bounds/declaration.h"
#include "server/estimate/vertices/dealer.h"
#include "server/expression/expression.h"
#include "server/store/spec/position_set.h"
#include "storage/data_directory.h"
#include "storage/log_file.h"

namespace qbound {

// What a store learns from, and under which declaration. Changing either starts learning again.
struct Syllabus {
  static absl::StatusOr<std::shared_ptr<const Syllabus>> From(const storage::Record& record);

  // Whether `record` has this spec and these exclusions.
  bool Matches(const storage::Record& record) const;
  // Whether what was learned under `record` holds under this one: it differs in labels at most.
  bool TeachesAs(const storage::Record& record) const;
  // A checksum of all but what cannot lift a refutation, such as names and the budget.
  int64_t Claims() const;
  storage::Record ToRecord() const;
  // A row as the learners get it, if they do.
  std::optional<Transition> Read(const storage::Batch& batch, int row) const;

  const Space& space() const { return declaration.space; }
  bool has_slopes() const { return !std::holds_alternative<std::monostate>(declaration.slopes); }

  v1::Spec spec;
  Declaration declaration;
  PositionSet excluded;
  std::optional<Expression> reward;  // in place of the log's
  std::string uncertifiable;         // why the spec's slopes were set aside, if they were
  std::optional<FixedMesh> mesh;
  std::shared_ptr<VertexDealer> dealer;  // with a mesh
  // The position of a transition whose reward Read found to be undefined, or -1.
  std::shared_ptr<std::atomic<int64_t>> undefined_reward =
      std::make_shared<std::atomic<int64_t>>(-1);
};

}  // namespace qbound
