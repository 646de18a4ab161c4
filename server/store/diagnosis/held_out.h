#pragma once

#include <span>
#include <vector>

#include "qbound/v1/model.pb.h"
#include "server/store/host.h"
#include "server/store/spec/syllabus.h"

namespace qbound {

// A contiguous part of the log. Neighbouring steps resemble each other, so only whole stretches can
// be held out: single steps would flatter any model.
using Stretch = std::vector<Transition>;

// Predicts each stretch by a model of the others. Sets `held_out`, `fits`, `effects` and `traces`.
absl::Status TryOnHeldOut(const Syllabus& syllabus, std::span<const Stretch> stretches,
                          const Cancelled& cancelled, v1::DiagnoseResponse& reply);

}  // namespace qbound
