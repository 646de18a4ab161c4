#pragma once

#include "qbound/v1/spec.pb.h"
#include "server/space/space.h"
#include "storage/status.h"

namespace qbound {

// A range must be this wide to be halved often.
inline constexpr double kNarrowest = 1e-100;

// The state, action and parameter axes of a user's spec. An error names the field.
absl::StatusOr<Space> ParseSpace(const v1::Spec& spec);

// That a state can be within each envelope. Only a new spec must pass: a stored one always opens.
absl::Status CheckEnvelopes(const Space& space);

// That a repeated field has `count` entries, one for each state and action axis.
absl::Status CheckOnePerAxis(std::string_view field, int count, const Space& space);

// A range with both ends, and a number that is not negative.
absl::StatusOr<Interval> ParseRange(std::string_view field, const v1::Range& range);
absl::StatusOr<double> ParseSize(std::string_view field, double size);

}  // namespace qbound
