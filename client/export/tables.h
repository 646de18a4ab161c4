#pragma once

#include <string>

#include "client/frozen_policy.h"

namespace qbound::exported {

// C that defines `struct QbPolicy kPolicy` and `struct QbLayout kLayout`, constant and static.
std::string TablesSource(const client::FrozenPolicy& policy);

}  // namespace qbound::exported
