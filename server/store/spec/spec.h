#pragma once

#include "qbound/v1/spec.pb.h"
#include "server/bounds/declaration.h"
#include "storage/status.h"

namespace qbound {

// Checks a user's spec. An error names the field, from "spec." on.
absl::StatusOr<Declaration> ParseSpec(const v1::Spec& spec);

// `spec` with the ranges, edges, noise and slopes of `declaration`, which has the same axes.
v1::Spec Redeclare(v1::Spec spec, const Declaration& declaration);

}  // namespace qbound
