#include "client/csv/units.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace qbound::csv {
namespace {

// The same for "deg C", "\u00B0C" and "C".
std::string PlainUnit(const std::string& unit) {
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(unit),
      {{"degrees", ""}, {"degree", ""}, {"deg", ""}, {"\u00B0", ""}, {" ", ""}, {"percent", "%"}});
}

void CheckUnit(const Sheet& sheet, int column, v1::Axis& axis) {
  const std::string unit = sheet.Unit(column);
  if (axis.unit().empty()) axis.set_unit(unit);
  if (unit.empty() || PlainUnit(unit) == PlainUnit(axis.unit())) return;
  sheet.Fail(column, absl::StrCat("is in ", unit, ", but the other data are in ", axis.unit(),
                                  "; convert it, or spell the two alike if they are the same"));
}

}  // namespace

void CheckUnits(const Logs& logs, v1::Spec known) {
  const int states = static_cast<int>(logs.columns.state.size());
  const int actions = static_cast<int>(logs.columns.action.size());
  while (known.state_size() < states) known.add_state();
  while (known.action_size() < actions) known.add_action();
  for (size_t file = 0; file < logs.sources.size(); ++file) {
    Rows rows = logs.Open(file);
    rows.Next();  // so that an error has a line
    for (int i = 0; i < states; ++i) {
      CheckUnit(rows.sheet(), rows.state_column(i), *known.mutable_state(i));
    }
    for (int a = 0; a < actions; ++a) {
      CheckUnit(rows.sheet(), rows.action_column(a), *known.mutable_action(a));
    }
  }
}

}  // namespace qbound::csv
