#include "client/command/terminal/text.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

namespace qbound::command {
namespace {

// Counts characters, not the bytes that continue them.
size_t Columns(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

// To the five digits of Number, towards the sign of `direction`.
std::string RoundedOutward(double bound, int direction) {
  std::string nearest = Number(bound);
  const double printed = std::strtod(nearest.c_str(), nullptr);
  if (!std::isfinite(printed) || direction * (printed - bound) >= 0) return nearest;
  return Number(printed + direction * std::pow(10, std::floor(std::log10(std::abs(bound))) - 4));
}

std::string Json(const google::protobuf::Message& message, bool document) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.add_whitespace = document;
  options.always_print_primitive_fields = !document;
  std::string text;
  const auto status = google::protobuf::util::MessageToJsonString(message, &text, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return text;
}

}  // namespace

void Table::Add(Row row) {
  for (std::string& cell : row) cell = Printable(cell);
  rows_.push_back(std::move(row));
}

std::string Table::Text() const {
  std::vector<size_t> widths;
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Columns(row[i]));
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - Columns(row[i]) + 2, ' ');
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Printable(absl::string_view text) {
  std::string printable;
  for (size_t i = 0; i < text.size(); ++i) {
    // U+0080 to U+009F are controls too.
    const bool wide_control =
        text[i] == '\xC2' && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (wide_control) ++i;
    if (wide_control || absl::ascii_iscntrl(text[i])) {
      absl::StrAppendFormat(&printable, "\\x%02x", static_cast<unsigned char>(text[i]));
    } else {
      printable += text[i];
    }
  }
  return printable;
}

std::string PrintableLines(absl::string_view text) {
  std::string printable;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    absl::StrAppend(&printable, Printable(line), "\n");
  }
  return printable;
}

std::string Number(double number) { return absl::StrFormat("%.5g", number + 0.0); }
std::string LowerBound(double bound) { return RoundedOutward(bound, -1); }
std::string UpperBound(double bound) { return RoundedOutward(bound, 1); }

std::string NumberList(absl::Span<const double> numbers) {
  return absl::StrJoin(numbers, ", ", [](std::string* text, double x) { *text += Number(x); });
}

std::string Bytes(uint64_t bytes) {
  return bytes < (1 << 20) ? absl::StrFormat("%.1f KiB", bytes / 1024.0)
                           : absl::StrFormat("%.1f MiB", bytes / 1048576.0);
}

std::string TimeText(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time.seconds()),
                          absl::UTCTimeZone());
}

std::string EnumWord(absl::string_view name) {
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

std::string JsonLine(const google::protobuf::Message& message) {
  return Json(message, false) + "\n";
}

std::string JsonDocument(const google::protobuf::Message& message) { return Json(message, true); }

}  // namespace qbound::command
