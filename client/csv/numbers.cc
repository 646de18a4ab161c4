#include "client/csv/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace qbound::csv {
namespace {

constexpr double kLargestNumber = 1e100;  // that a store takes
constexpr auto kNowhere = absl::string_view::npos;

bool IsOneOf(absl::string_view cell, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(cell, word); });
}

std::optional<double> ReadPlain(absl::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return std::abs(number) <= kLargestNumber ? std::optional(number + 0.0) : std::nullopt;
}

absl::string_view Unsigned(absl::string_view cell) {
  for (const char* sign : {"-", "+", "\u2212"}) {
    if (absl::ConsumePrefix(&cell, sign)) break;
  }
  return cell;
}

// As 1,234 and 1.234, whose mark may separate thousands or decimals.
bool IsAmbiguous(absl::string_view cell) {
  cell = Unsigned(cell);
  const size_t mark = cell.find_first_of(".,");
  return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
         std::ranges::count_if(cell, absl::ascii_isdigit) == std::ssize(cell) - 1;
}

}  // namespace

bool IsMissing(absl::string_view cell) {
  if (!cell.empty() && absl::ascii_isdigit(cell.back())) return false;
  // A spreadsheet's errors, such as #N/A, are spelled otherwise in each language.
  return absl::StartsWith(cell, "#") ||
         IsOneOf(cell, {"", "-", "nan", "-nan", "nat", "na", "n/a", "null", "none"});
}

void Numbers::Observe(absl::string_view cell) {
  if (mark_ != 0) return;
  const size_t last = cell.find_last_of(".,");
  if (last != kNowhere && !IsAmbiguous(cell) && ReadGrouped(cell, cell[last])) mark_ = cell[last];
}

// Without evidence: files with semicolons come from where decimals follow a comma.
char Numbers::MarkToUse() const { return mark_ != 0 ? mark_ : delimiter_ == ';' ? ',' : '.'; }

std::optional<double> Numbers::ReadGrouped(absl::string_view cell, char mark) {
  const char other[] = {mark == '.' ? ',' : '.', '\0'};
  const absl::string_view size = Unsigned(cell);
  const absl::string_view whole = size.substr(0, size.find(mark));
  const std::vector<std::string> groups = absl::StrSplit(
      absl::StrReplaceAll(whole, {{other, " "}, {"'", " "}, {"\u00A0", " "}, {"\u202F", " "}}),
      ' ');
  scratch_ = size.size() < cell.size() && cell[0] != '+' ? "-" : "";
  for (const std::string& group : groups) {
    const bool leads = &group == groups.data();
    const bool fits =
        leads ? !group.empty() && group.size() <= 3 && group[0] != '0' : group.size() == 3;
    if (groups.size() > 1 && !(fits && std::ranges::all_of(group, absl::ascii_isdigit))) {
      return std::nullopt;
    }
    scratch_ += group;
  }
  if (whole.size() < size.size()) absl::StrAppend(&scratch_, ".", size.substr(whole.size() + 1));
  return ReadPlain(scratch_);
}

std::optional<double> Numbers::Read(absl::string_view cell) {
  Observe(cell);
  const char mark = MarkToUse();
  if (mark == '.') {
    if (const auto number = ReadPlain(cell)) return number;
  } else if (!absl::StrContains(cell, '.')) {
    scratch_.assign(cell.data(), cell.size());
    std::ranges::replace(scratch_, ',', '.');
    if (const auto number = ReadPlain(scratch_)) return number;
  }
  if (IsOneOf(cell, {"true", "yes", "on", "wahr", "vrai"})) return 1;
  if (IsOneOf(cell, {"false", "no", "off", "falsch", "faux"})) return 0;
  return mark_ == 0 && IsAmbiguous(cell) ? std::nullopt : ReadGrouped(cell, mark);
}

std::string Numbers::Complaint(absl::string_view cell) const {
  const std::string quoted = absl::StrCat("'", cell.substr(0, 40), "'");
  if (mark_ == 0 && IsAmbiguous(cell)) {
    return quoted + " may have decimals or thousands; give --decimal point or --decimal comma";
  }
  if (Numbers(MarkToUse() == '.' ? ',' : '.', delimiter_).Read(cell)) {
    return absl::StrCat(quoted, " is not a number in a file whose decimal mark is a ",
                        MarkToUse() == '.' ? "point" : "comma", "; keep to one mark");
  }
  return quoted + " is not a finite number within 1e100";
}

}  // namespace qbound::csv
