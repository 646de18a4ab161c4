#include "client/csv/headings.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace qbound::csv {
namespace {

// The name and the unit.
std::pair<absl::string_view, absl::string_view> SplitHeading(absl::string_view heading) {
  size_t mark = heading.rfind(" / ");
  absl::string_view unit;
  if (absl::EndsWith(heading, ")") || absl::EndsWith(heading, "]")) {
    mark = heading.rfind(heading.back() == ')' ? '(' : '[');
    unit = heading.substr(mark + 1, heading.size() - mark - 2);
  } else if (mark != absl::string_view::npos) {
    unit = heading.substr(mark + 3);
  }
  if (mark == absl::string_view::npos) return {heading, ""};
  return {absl::StripAsciiWhitespace(heading.substr(0, mark)), absl::StripAsciiWhitespace(unit)};
}

std::string AsIdentifier(absl::string_view text) {
  std::string identifier;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || !absl::ascii_isascii(c)) {
      identifier += c;
    } else if (!identifier.empty() && identifier.back() != '_') {
      identifier += '_';
    }
  }
  return std::string(absl::StripSuffix(identifier, "_"));
}

// From 0, the same text, to kUnlike.
constexpr int kUnlike = 5;
int Distance(absl::string_view heading, absl::string_view name) {
  if (heading == name) return 0;
  absl::ConsumePrefix(&heading, "'");  // which keeps a spreadsheet from computing it
  const absl::string_view bare = SplitHeading(heading).first;
  if (heading == name) return 1;
  if (bare == name) return 2;
  if (absl::EqualsIgnoreCase(heading, name) || absl::EqualsIgnoreCase(bare, name)) return 3;
  const auto spells = [&](auto text) { return absl::EqualsIgnoreCase(AsIdentifier(text), name); };
  return spells(heading) || spells(bare) ? 4 : kUnlike;
}

}  // namespace

absl::string_view UnitInHeading(absl::string_view heading) {
  const absl::string_view unit = SplitHeading(heading).second;
  const bool is_index = unit.find_first_not_of("0123456789,:") == absl::string_view::npos;
  return is_index ? "" : unit;
}

std::vector<int> Matches(std::span<const std::string> headings, absl::string_view name) {
  std::vector<int> nearest;
  int least = kUnlike - 1;
  for (int i = 0; i < std::ssize(headings) && !name.empty(); ++i) {
    const int distance = Distance(headings[i], name);
    if (distance < least) nearest.clear();
    if (distance <= least) nearest.push_back(i);
    least = std::min(least, distance);
  }
  return nearest;
}

}  // namespace qbound::csv
