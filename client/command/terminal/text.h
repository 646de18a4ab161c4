// Output for people, and for scripts.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/timestamp.pb.h>

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace qbound::command {

using Row = std::vector<std::string>;

// Aligned columns. Control characters in the cells are escaped.
class Table {
 public:
  Table() = default;
  explicit Table(Row heading) { Add(std::move(heading)); }

  void Add(Row row);
  std::string Text() const;

 private:
  std::vector<Row> rows_;
};

// With control characters escaped, so that it cannot steer a terminal or forge a row.
std::string Printable(absl::string_view text);
// Likewise, but keeping line breaks, and ending with one.
std::string PrintableLines(absl::string_view text);

std::string Number(double number);
// Rounded outward, so that what is printed is a bound too.
std::string LowerBound(double bound);
std::string UpperBound(double bound);
std::string NumberList(absl::Span<const double> numbers);
std::string Bytes(uint64_t bytes);
std::string TimeText(const google::protobuf::Timestamp& time);
// "POLICY_LOWER" as "lower".
std::string EnumWord(absl::string_view name);

// One line, with the fields that are zero.
std::string JsonLine(const google::protobuf::Message& message);
// Indented and without them, for a person to edit.
std::string JsonDocument(const google::protobuf::Message& message);

}  // namespace qbound::command
