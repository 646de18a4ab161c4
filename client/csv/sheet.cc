#include "client/csv/sheet.h"

#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/csv/header.h"
#include "client/csv/headings.h"

namespace qbound::csv {
namespace {

constexpr int kRowsBelowHeader = 4;  // of units and remarks
constexpr size_t kLongestUnit = 32;

bool IsRemark(absl::string_view first_cell) {
  return absl::StartsWith(first_cell, "# ") || absl::StartsWith(first_cell, "% ") ||
         absl::StartsWith(first_cell, "```");
}

}  // namespace

Sheet::Sheet(const Source& source, const Form& form, std::span<const std::string> names)
    : source_(source), numbers_(0, 0) {
  Header header =
      form.headings.empty() ? FindHeader(source, names) : FindData(source, form.headings, names);
  delimiter_ = header.delimiter;
  header_line_ = header.line;
  headings_ = std::move(header.cells);
  for (const std::string& name : names) known_.push_back(Column(name));
  numbers_ = Numbers(form.decimal, delimiter_);
  Rewind();
  for (int row = 0; row < kRowsSearched && (row == 0 || numbers_.mark() == 0) && Next(); ++row) {
    for (const int column : known_) numbers_.Observe(cell(column));
    for (int column = 0; column < records_->size(); ++column) numbers_.Observe(cell(column));
  }
  if (!started_) throw std::runtime_error(source_.path + " has no rows of numbers");
  Rewind();
}

void Sheet::Rewind() {
  records_ = std::make_unique<Records>(source_, delimiter_);
  started_ = false;
}

std::optional<int> Sheet::Find(const std::string& name) const {
  const std::vector<int> matches = Matches(headings_, name);
  if (matches.size() < 2) return matches.empty() ? std::nullopt : std::optional(matches[0]);
  throw std::runtime_error(
      absl::StrCat(source_.path, ", line ", header_line_, ": '", name, "' may be column ",
                   matches[0] + 1, " (", headings_[matches[0]], ") or column ", matches[1] + 1,
                   " (", headings_[matches[1]], "); spell it exactly, or rename one"));
}

int Sheet::Column(const std::string& name) const {
  if (const std::optional<int> column = Find(name)) return *column;
  throw std::runtime_error(absl::StrCat(
      source_.path, ", line ", std::max<uint64_t>(header_line_, 1), ": no column is named '", name,
      "'. The columns are ", absl::StrJoin(headings_, ", ").substr(0, 600)));
}

std::string Sheet::Unit(int column) const {
  std::string unit(UnitInHeading(headings_[column]));
  if (unit.empty() && column < std::ssize(units_)) {
    unit = std::string(UnitInHeading(units_[column]));
    if (unit.empty() && !IsMissing(units_[column])) unit = units_[column];
  }
  const bool usable =
      unit.size() <= kLongestUnit && google::protobuf::internal::IsStructurallyValidUTF8(unit);
  return usable ? unit : "";
}

bool Sheet::IsData() {
  std::vector<std::string> cells;
  cells.reserve(known_.size());
  for (const int column : known_) cells.emplace_back(cell(column));
  return HasNumber(cells) || (std::ranges::all_of(cells, IsMissing) && HasNumber(records_->Copy()));
}

// A cell too many or too few shifts the others into the wrong columns.
void Sheet::CheckWidth() {
  const int width = static_cast<int>(headings_.size());
  if (least_width_ == 0) least_width_ = std::min(width, records_->size());
  if (records_->size() < least_width_) {
    Fail(records_->size(), absl::StrCat("the row ends after ", records_->size(), " of ", width,
                                        " cells; complete it or remove it"));
  }
  for (int column = width; column < records_->size(); ++column) {
    if (cell(column).empty()) continue;
    Fail(column, absl::StrCat("the row has more cells than the header's ", width,
                              "; numbers with a decimal comma need quotes, or semicolons between"));
  }
}

bool Sheet::Next() {
  after_header_ = !started_;
  for (int skipped = 0; records_->Next();) {
    if (line() <= header_line_ || IsRemark(cell(0))) continue;
    if (cell(known_[0]) == headings_[known_[0]]) {
      if (records_->Copy() != headings_) Fail(known_[0], "another table starts; split the file");
      after_header_ = true;
    } else if (after_header_ && skipped < kRowsBelowHeader && !IsData()) {
      if (skipped++ == 0 && !started_) units_ = records_->Copy();
    } else {
      CheckWidth();
      return started_ = true;
    }
  }
  return false;
}

double Sheet::Number(int column) {
  if (const std::optional<double> number = numbers_.Read(cell(column))) return *number;
  if (!IsMissing(cell(column))) Fail(column, numbers_.Complaint(cell(column)));
  return NAN;
}

std::string Sheet::Place(int column) const {
  return absl::StrCat(source_.path, ", line ", line(), ", column ", column + 1,
                      column < std::ssize(headings_) ? " (" + headings_[column] + ")" : "");
}

void Sheet::Fail(int column, const std::string& problem) const {
  throw std::runtime_error(Place(column) + ": " + problem);
}

std::string Sheet::Describe() const {
  constexpr const char* kNames[] = {"commas", "semicolons", "tabs", "bars", "spaces"};
  return absl::StrCat(kNames[std::ranges::find(kDelimiters, delimiter_) - kDelimiters],
                      numbers_.mark() == ',' ? ", decimal comma" : "",
                      header_line_ > 1 ? absl::StrCat(", data after line ", header_line_) : "");
}

}  // namespace qbound::csv
