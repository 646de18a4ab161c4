#pragma once

#include <csv.h>

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace qbound::csv {

// A file as long as it was when first seen, so that each pass over a growing log reads the same.
struct Source {
  explicit Source(std::string file);

  std::string path;
  uint64_t size;
};

// Splits a file into records of cells, in constant memory. Like all of this folder it fails by
// throwing std::runtime_error with a message for the user.
class Records {
 public:
  // A delimiter of ' ' stands for any run of spaces.
  Records(const Source& source, char delimiter);
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

  // Moves to the next record that is not blank. False at the end.
  bool Next();

  int size() const { return static_cast<int>(ends_.size()); }
  // Without the spaces around it. Empty beyond the last.
  absl::string_view operator[](int index) const;
  // The same cells, up to the last that is not empty.
  std::vector<std::string> Copy() const;

  // Where the record starts, from 1.
  uint64_t line() const { return line_; }
  uint64_t bytes_read() const { return source_.size - unread_ - block_.size(); }

 private:
  bool Refill();
  bool ReadRecord();
  void Parse(absl::string_view bytes);

  Source source_;
  std::ifstream file_;
  uint64_t unread_;
  std::string buffer_;
  absl::string_view block_;  // what is left of the buffer
  csv_parser parser_{};
  std::string text_;  // the cells, end to end
  std::vector<size_t> ends_;
  bool complete_ = false;
  bool after_return_ = false;
  uint64_t lines_ended_ = 0;
  uint64_t line_ = 0;
};

}  // namespace qbound::csv
