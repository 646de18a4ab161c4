#pragma once

#include "server/store/spec/syllabus.h"

namespace qbound {

// Gives `next` the refutations that `last` knows of. If one is of the claims that `next` makes, it
// stands again: otherwise the certificate would be back until the conflict is met again, if ever.
absl::Status InheritRefutations(const storage::Record& last, storage::Record& next);

}  // namespace qbound
