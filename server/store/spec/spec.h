#pragma once

#include "qbound/v1/spec.pb.h"
#include "server/bounds/declaration.h"
#include "storage/status.h"

namespace qbound {

// Checks a user's spec. An error names the field, from "spec." on.
absl::StatusOr<Declaration> ParseSpec(const v1::Spec& spec);

// That a state can be within each envelope. Only a new spec must pass: a stored one always opens.
absl::Status CheckEnvelopes(const Space& space);

// `spec` with the ranges, edges, noise and slopes of `declaration`, which has the same axes.
v1::Spec Redeclare(v1::Spec spec, const Declaration& declaration);

// That a repeated field has `count` entries, one for each state and action axis.
absl::Status CheckOnePerAxis(std::string_view field, int count, const Space& space);

}  // namespace qbound
