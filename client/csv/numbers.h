#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace qbound::csv {

// Whether a cell says that it has no value: empty, NaN, NA and their like.
bool IsMissing(absl::string_view cell);

// Reads the numbers of one file, which keeps to one decimal mark.
class Numbers {
 public:
  // A `mark` of 0 is found from the cells.
  Numbers(char mark, char delimiter) : mark_(mark), delimiter_(delimiter) {}

  // Settles the mark, if it is still open and this cell can be read in only one way.
  void Observe(absl::string_view cell);

  // A finite number; truth values count as 1 and 0. Nothing if the cell is neither.
  std::optional<double> Read(absl::string_view cell);
  // Why Read gave nothing, and what to do.
  std::string Complaint(absl::string_view cell) const;

  char mark() const { return mark_; }

 private:
  char MarkToUse() const;
  std::optional<double> ReadGrouped(absl::string_view cell, char mark);

  char mark_;
  char delimiter_;
  std::string scratch_;
};

}  // namespace qbound::csv
