#pragma once

#include <span>

#include "qbound/v1/verify.pb.h"
#include "server/store/store.h"

// What a store adds to the tally of a trial.

namespace qbound {

// Where an episode began and ended.
struct EpisodeEnds {
  Point first;
  Point last;
};

// Adds the guarantee, each episode's gap if `latest` has bounds for `version`, and the assumptions.
void AddCertificates(const View& version, const View& latest, std::span<const EpisodeEnds> ends,
                     v1::Evidence& evidence);

// Of the version, unless the caller's controller acted, and of the first `transitions` of the log.
absl::Status AddHashes(Store& store, const View& version, uint64_t transitions,
                       const Cancelled& cancelled, v1::Evidence& evidence);

std::string EvidenceText(const v1::Evidence& evidence);

}  // namespace qbound
