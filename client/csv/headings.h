#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace qbound::csv {

// "T1 (°C)", "T1 [°C]" and "T1 / °C" as "°C". Empty if it has none.
absl::string_view UnitInHeading(absl::string_view heading);

// The columns that a name may mean. An exact match hides those that differ in letter case, in a
// unit, or in having other characters where the name has underscores.
std::vector<int> Matches(std::span<const std::string> headings, absl::string_view name);

}  // namespace qbound::csv
