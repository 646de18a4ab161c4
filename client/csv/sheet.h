#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/csv/numbers.h"
#include "client/csv/records.h"

namespace qbound::csv {

// What the user says of a file's form, where the file itself cannot.
struct Form {
  std::vector<std::string> headings;  // of a file without a header
  char decimal = 0;
};

// The table in a file, wherever it starts and however its cells are separated.
class Sheet {
 public:
  // The header is the row that has all of `names`, which are columns of numbers.
  Sheet(const Source& source, const Form& form, std::span<const std::string> names);

  // Both throw if the name fits several columns, and the second also if it fits none.
  std::optional<int> Find(const std::string& name) const;
  int Column(const std::string& name) const;
  // From the heading or a row of units. Empty if there is none.
  std::string Unit(int column) const;

  // Moves to the next row of data. False at the end.
  bool Next();
  // Whether a header came just before this row, as it does where logs were put end to end.
  bool after_header() const { return after_header_; }
  absl::string_view cell(int column) const { return (*records_)[column]; }
  // NaN if it is missing.
  double Number(int column);
  Numbers& numbers() { return numbers_; }

  uint64_t line() const { return records_->line(); }
  uint64_t bytes_read() const { return records_->bytes_read(); }
  // "FILE, line 3, column 2 (T1)"
  std::string Place(int column) const;
  [[noreturn]] void Fail(int column, const std::string& problem) const;

  // The form that was found, in a few words.
  std::string Describe() const;

 private:
  void Rewind();
  bool IsData();
  void CheckWidth();

  Source source_;
  char delimiter_ = ',';
  uint64_t header_line_ = 0;
  std::vector<std::string> headings_;
  std::vector<std::string> units_;
  std::vector<int> known_;  // the columns of the constructor's names
  int least_width_ = 0;
  Numbers numbers_;
  std::unique_ptr<Records> records_;
  bool started_ = false;
  bool after_header_ = false;
};

}  // namespace qbound::csv
