#include "client/csv/clock.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

namespace qbound::csv {
namespace {

constexpr double kDay = 86'400;
constexpr double kLongestLog = 4e9;  // seconds; differences of nanoseconds then fit

[[noreturn]] void NotATime(absl::string_view cell) {
  throw std::invalid_argument(absl::StrCat(
      "'", cell.substr(0, 40), "' is not a time; write seconds, or as in 2027-01-31 14:30:05.2"));
}

Nanoseconds Whole(double seconds) {
  if (std::abs(seconds) <= kLongestLog) return Nanoseconds(std::llround(seconds * 1e9));
  throw std::invalid_argument("this is over a century from the first row; check --time-unit");
}

// Takes the leading characters that are among `digits`. NaN if they are no number.
double Take(absl::string_view& text, const char* digits) {
  std::string taken(text.substr(0, text.find_first_not_of(digits)));
  text.remove_prefix(taken.size());
  std::ranges::replace(taken, ',', '.');
  double number = 0;
  return absl::SimpleAtod(taken, &number) ? number : NAN;
}

// Seconds, from "14:30:05.2", "2:30 PM" or "14:30:05+01:00". NaN if it is none of these.
double TimeOfDay(absl::string_view text, bool dated) {
  constexpr char kDigits[] = "0123456789";
  double hours = Take(text, kDigits);
  if (!absl::ConsumePrefix(&text, ":")) return NAN;
  const bool decimals = text.find_first_of(".,") != absl::string_view::npos;
  const double minutes = Take(text, "0123456789.,");
  const bool has_seconds = absl::ConsumePrefix(&text, ":");
  const double seconds = has_seconds ? Take(text, "0123456789.,") : 0;
  if (!(minutes < 60 && seconds < 61)) return NAN;
  if (!has_seconds && !dated && text.empty()) {
    if (decimals) return 60 * hours + minutes;  // a spreadsheet's mm:ss.0
    throw std::invalid_argument("this may be hours:minutes or minutes:seconds; write H:MM:SS");
  }
  text = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\u202F"));
  if (const bool late = absl::EqualsIgnoreCase(text, "pm");
      late || absl::EqualsIgnoreCase(text, "am")) {
    hours = std::fmod(hours, 12) + (late ? 12 : 0);
  } else if (absl::StartsWith(text, "+") || absl::StartsWith(text, "-")) {
    absl::Time midnight;
    if (!absl::ParseTime("%Ez", text, &midnight, nullptr)) return NAN;
    hours += absl::ToDoubleHours(midnight - absl::UnixEpoch());
  } else if (!text.empty() && text != "Z" && text != "UTC" && text != "GMT") {
    return NAN;
  }
  return 3600 * hours + 60 * minutes + seconds;
}

}  // namespace

std::optional<double> SecondsIn(absl::string_view unit) {
  static const std::map<std::string, double> units{{"ns", 1e-9},
                                                   {"nanosecond", 1e-9},
                                                   {"us", 1e-6},
                                                   {"\u00B5s", 1e-6},
                                                   {"\u03BCs", 1e-6},
                                                   {"usec", 1e-6},
                                                   {"microsecond", 1e-6},
                                                   {"ms", 1e-3},
                                                   {"msec", 1e-3},
                                                   {"millisecond", 1e-3},
                                                   {"s", 1},
                                                   {"sec", 1},
                                                   {"second", 1},
                                                   {"min", 60},
                                                   {"minute", 60},
                                                   {"h", 3600},
                                                   {"hr", 3600},
                                                   {"hour", 3600},
                                                   {"d", kDay},
                                                   {"day", kDay}};
  for (const absl::string_view word : {unit, absl::StripSuffix(unit, "s")}) {
    const auto found = units.find(absl::AsciiStrToLower(word));
    if (found != units.end()) return found->second;
  }
  return std::nullopt;
}

Nanoseconds Clock::Read(absl::string_view cell, Numbers& numbers) {
  if (first_stamp_) return FromStamp(cell);
  if (const auto number = numbers.Read(cell)) return FromNumber(*number, unit_);
  const size_t space = cell.rfind(' ');  // as in MATLAB's "1.5 sec"
  if (const auto unit = SecondsIn(cell.substr(space + 1))) {
    if (const auto number = numbers.Read(cell.substr(0, space))) return FromNumber(*number, unit);
  }
  if (first_number_) throw std::invalid_argument(numbers.Complaint(cell));
  return FromStamp(cell);
}

Nanoseconds Clock::FromNumber(double number, std::optional<double> unit) {
  if (!unit && std::abs(number) > 1e11) {
    throw std::invalid_argument("this is too large for seconds; give --time-unit ms, us or ns");
  }
  const double seconds = number * unit.value_or(1);
  if (!first_number_) first_number_ = seconds;
  // A spreadsheet counts days from 1900, and a row every hour is 0.04 of them.
  if (const double since = seconds - *first_number_;
      !unit && 36'000 < number && number < 60'000 && 0 < since && since < 0.05) {
    throw std::invalid_argument("this may be a spreadsheet's date; give --time-unit d or s");
  }
  const Nanoseconds time = Whole(seconds - *first_number_);
  // So far from zero, the rest is the rounding of doubles.
  return std::abs(*first_number_) > 1e6 ? std::chrono::round<std::chrono::microseconds>(time)
                                        : time;
}

Nanoseconds Clock::FromStamp(absl::string_view cell) {
  const size_t colon = cell.find(':');
  const bool timed = colon != absl::string_view::npos;
  const size_t start =
      timed ? cell.substr(0, colon).find_last_not_of("0123456789") + 1 : cell.size();
  const absl::string_view date = cell.substr(0, start);
  const double time_of_day = timed ? TimeOfDay(cell.substr(start), !date.empty()) : 0;
  if (std::isnan(time_of_day)) NotATime(cell);
  if (date != date_) MoveToDate(date);
  if (date.empty() && time_of_day < time_of_day_ - 0.9 * kDay) ++days_;  // past midnight
  time_of_day_ = time_of_day;
  const Nanoseconds stamp = Whole(kDay * days_) + Whole(time_of_day);
  if (!first_stamp_) first_stamp_ = stamp;
  return stamp - *first_stamp_;
}

// Only the days between two rows matter. Where 01/02 can be read both ways, the nearer reading is
// taken: in the other, a run would have to resume a month later to the very step.
void Clock::MoveToDate(absl::string_view date) {
  constexpr const char* kFormats[] = {"%E4Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%y-%m-%d",
                                      "%d-%b-%Y",   "%b-%d-%Y", "%E4Y%m%d"};
  std::string text = absl::StrReplaceAll(
      date, {{", ", "-"}, {". ", "-"}, {".", "-"}, {"/", "-"}, {" ", "-"}, {"_", "-"}});
  text.erase(text.find_last_not_of("-T") + 1);
  std::vector<std::optional<absl::CivilDay>> readings(std::size(kFormats));
  std::optional<int64_t> nearest;
  for (size_t k = 0; k < readings.size(); ++k) {
    absl::Time time;
    if (!absl::ParseTime(kFormats[k], text, &time, nullptr)) continue;
    readings[k] = absl::ToCivilDay(time, absl::UTCTimeZone());
    if (!readings_.empty() && !readings_[k]) continue;
    const int64_t days = readings_.empty() ? 0 : *readings[k] - *readings_[k];
    if (!nearest || std::abs(days) < std::abs(*nearest)) nearest = days;
  }
  if (!nearest) NotATime(date);
  days_ += *nearest;
  date_ = std::string(date);
  readings_ = std::move(readings);
}

}  // namespace qbound::csv
