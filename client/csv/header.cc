#include "client/csv/header.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/csv/headings.h"
#include "client/csv/numbers.h"

namespace qbound::csv {
namespace {

std::ptrdiff_t CountFound(std::span<const std::string> cells, std::span<const std::string> names) {
  return std::ranges::count_if(names, [&](auto& name) { return !Matches(cells, name).empty(); });
}

// The file's first rows, until `visit` returns false.
void VisitTop(const Source& source, char delimiter, const std::function<bool(Header)>& visit) {
  Records records(source, delimiter);
  try {
    for (int row = 0; row < kRowsSearched && records.Next(); ++row) {
      std::vector<std::string> cells = records.Copy();
      if (delimiter == ' ' && (cells[0] == "#" || cells[0] == "%")) cells.erase(cells.begin());
      if (!visit({delimiter, records.line(), std::move(cells)})) return;
    }
  } catch (const std::runtime_error&) {
    // Quotes need not pair up under the wrong delimiter. Under the right one, Next reports it.
    return;
  }
}

}  // namespace

bool HasNumber(std::span<const std::string> cells) {
  return std::ranges::any_of(cells, [](const std::string& cell) {
    return Numbers('.', 0).Read(cell) || Numbers(',', 0).Read(cell);
  });
}

// A title may mention the names too, so the header is the last row with all of them before the
// data. If there is none, the likeliest row serves to say which is missing.
Header FindHeader(const Source& source, std::span<const std::string> names) {
  Header best;
  std::ptrdiff_t most = 0;
  for (const char delimiter : kDelimiters) {
    if (most == std::ssize(names)) break;
    VisitTop(source, delimiter, [&](Header row) {
      const std::ptrdiff_t found = CountFound(row.cells, names);
      const bool is_data = found < std::ssize(names) && HasNumber(row.cells);
      const bool wider = delimiter != ' ' && !is_data && row.cells.size() > best.cells.size();
      if (found == std::ssize(names) || found > most || (found == most && wider)) {
        most = found;
        best = std::move(row);
      }
      return most < std::ssize(names) || !is_data;
    });
    if (most == 0 && best.cells.size() < 2) best = {};
  }
  if (!best.cells.empty()) return best;
  throw std::runtime_error(source.path + " has no header; name its columns with --columns");
}

// As if the user's headings stood just above the first row that fits them. Empty cells at the end
// of a row do not count, so one with numbers under all of `names` fits too.
Header FindData(const Source& source, const std::vector<std::string>& headings,
                std::span<const std::string> names) {
  const auto has_numbers = [&](std::span<const std::string> cells) {
    return std::ranges::all_of(names, [&](const std::string& name) {
      const std::vector<int> columns = Matches(headings, name);
      return !columns.empty() && columns[0] < std::ssize(cells) &&
             HasNumber(cells.subspan(columns[0], 1));
    });
  };
  Header found;
  for (const char delimiter : {';', '\t', '|', ',', ' '}) {  // a comma may be a decimal mark
    std::optional<uint64_t> first;
    VisitTop(source, delimiter, [&](const Header& row) {
      if (!first && has_numbers(row.cells)) first = row.line;
      if (row.cells.size() != headings.size() || !HasNumber(row.cells)) return true;
      found = {delimiter, first.value_or(row.line) - 1, headings};
      return false;
    });
    if (found.delimiter != 0) return found;
  }
  throw std::runtime_error(absl::StrCat(source.path, " has no row of ", headings.size(),
                                        " cells; give --columns a name for each"));
}

}  // namespace qbound::csv
