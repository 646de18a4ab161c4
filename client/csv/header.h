// Finds where a file's table starts, and what separates its cells.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/csv/records.h"

namespace qbound::csv {

inline constexpr char kDelimiters[] = {',', ';', '\t', '|', ' '};
inline constexpr int kRowsSearched = 500;  // for the header, and then for the decimal mark

struct Header {
  char delimiter = 0;
  uint64_t line = 0;
  std::vector<std::string> cells;
};

// The row that has all of `names`.
Header FindHeader(const Source& source, std::span<const std::string> names);
// For a file without one, whose `headings` the user has given.
Header FindData(const Source& source, const std::vector<std::string>& headings,
                std::span<const std::string> names);

bool HasNumber(std::span<const std::string> cells);

}  // namespace qbound::csv
