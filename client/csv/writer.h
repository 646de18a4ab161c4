#pragma once

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "qbound/v1/spec.pb.h"

namespace qbound::csv {

// The axes' names. Axis 2 of the kind "state" is state_2 if it has none.
std::vector<std::string> ColumnNames(const google::protobuf::RepeatedPtrField<v1::Axis>& axes,
                                     const std::string& kind);

// Writes CSV with commas and decimal points, cell after cell.
class Writer {
 public:
  explicit Writer(std::ostream& out) : out_(out) {}

  // What a spreadsheet would compute gets an apostrophe in front.
  Writer& Text(absl::string_view text);
  Writer& Texts(std::span<const std::string> texts, const std::string& prefix = "");
  // With the fewest digits that give the same double back.
  Writer& Number(double number);
  Writer& NumberIf(bool known, double number) { return known ? Number(number) : Text(""); }
  Writer& Numbers(absl::Span<const double> numbers);
  void EndRow();

 private:
  std::ostream& out_;
  std::string row_;  // each cell with its comma
};

}  // namespace qbound::csv
