#pragma once

#include "absl/status/status.h"
#include "qbound/v1/spec.pb.h"

namespace qbound {

// Gives a spec the state axes that its `delay` and `past` ask for, in place of any that it had.
absl::Status AppendPastAxes(v1::Spec& spec);

}  // namespace qbound
