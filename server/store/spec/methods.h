#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "qbound/v1/spec.pb.h"
#include "server/bounds/declaration.h"
#include "server/estimate/vertices/fixed_mesh.h"

// The parts of a spec that choose a method of the two papers.

namespace qbound {

absl::StatusOr<Approximator> ParseApproximator(const v1::Approximator& given, const Space& space);

// Nothing if the spec has none.
absl::StatusOr<std::optional<FixedMesh>> ParseFixedMesh(const v1::Spec& spec, const Space& space);

}  // namespace qbound
