#pragma once

#include <optional>

#include "server/space/space.h"
#include "storage/log_file.h"

// Transitions as the log holds them: the user's numbers, bit for bit, so that a later spec can read
// them its own way.

namespace qbound {

using Transitions = google::protobuf::RepeatedPtrField<v1::Transition>;

// Checks and packs a submission.
absl::StatusOr<storage::Batch> PackBatch(const Transitions& transitions,
                                         const std::string& client_id, uint64_t sequence,
                                         const Space& space, const v1::Spec& spec);

// Whether a batch from a file could have been packed for a store with these axes.
bool IsWellFormed(const storage::Batch& batch, const Space& space);

// Whether a stub from a file could have been made by a log.
bool IsWellFormedStub(const storage::Batch& stub);

// Row k of a well-formed batch, as it was sent.
v1::Transition UnpackRow(const storage::Batch& batch, int k, const Space& space);

// Row k for the learners. Nothing if the axes, which may have changed since, cannot take it. Its
// reward is NaN if none was sent.
std::optional<Transition> EncodeRow(const storage::Batch& batch, int k, const Space& space,
                                    double period);

}  // namespace qbound
