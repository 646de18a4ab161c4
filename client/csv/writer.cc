#include "client/csv/writer.h"

#include <csv.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace qbound::csv {

std::vector<std::string> ColumnNames(const google::protobuf::RepeatedPtrField<v1::Axis>& axes,
                                     const std::string& kind) {
  std::vector<std::string> names(axes.size());
  for (int i = 0; i < axes.size(); ++i) {
    names[i] = axes[i].name().empty() ? absl::StrCat(kind, "_", i) : axes[i].name();
  }
  return names;
}

Writer& Writer::Text(absl::string_view text) {
  const bool computed =
      !text.empty() && (absl::StrContains("=+-@' ", text[0]) || absl::ascii_iscntrl(text[0]));
  std::string cell = absl::StrCat(computed ? "'" : "", text);
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-:.", c); };
  if (!std::ranges::all_of(cell, plain)) {
    std::string quoted(2 * cell.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
    cell = std::move(quoted);
  }
  absl::StrAppend(&row_, cell, ",");
  return *this;
}

Writer& Writer::Texts(std::span<const std::string> texts, const std::string& prefix) {
  for (const std::string& text : texts) Text(prefix + text);
  return *this;
}

Writer& Writer::Number(double number) {
  char digits[32];
  const bool whole = std::abs(number) < 1e15 && number == std::floor(number);
  char* end = whole ? std::to_chars(digits, std::end(digits), static_cast<int64_t>(number)).ptr
                    : std::to_chars(digits, std::end(digits), number).ptr;
  row_.append(digits, end) += ',';
  return *this;
}

Writer& Writer::Numbers(absl::Span<const double> numbers) {
  for (const double number : numbers) Number(number);
  return *this;
}

void Writer::EndRow() {
  row_.back() = '\n';
  out_ << row_;
  row_.clear();
}

}  // namespace qbound::csv
