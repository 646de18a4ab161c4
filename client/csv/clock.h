#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/civil_time.h"
#include "client/csv/numbers.h"

namespace qbound::csv {

// Whole, so that a log's steps do not depend on where its clock started.
using Nanoseconds = std::chrono::nanoseconds;

inline double Seconds(Nanoseconds time) { return std::chrono::duration<double>(time).count(); }

// Of "ms", "min" and their like.
std::optional<double> SecondsIn(absl::string_view unit);

// Reads a time column, row after row: numbers, times of day, or dates with those.
class Clock {
 public:
  // `unit` is that of plain numbers, in seconds, if it is known.
  explicit Clock(std::optional<double> unit) : unit_(unit) {}

  // The time since the first cell. Throws std::invalid_argument with the reason.
  Nanoseconds Read(absl::string_view cell, Numbers& numbers);

 private:
  Nanoseconds FromNumber(double number, std::optional<double> unit);
  Nanoseconds FromStamp(absl::string_view cell);
  void MoveToDate(absl::string_view date);

  std::optional<double> unit_;
  std::optional<double> first_number_;
  std::optional<Nanoseconds> first_stamp_;
  std::string date_;
  std::vector<std::optional<absl::CivilDay>> readings_;  // of date_, by each format
  int64_t days_ = 0;                                     // since the first date
  double time_of_day_ = 0;
};

}  // namespace qbound::csv
