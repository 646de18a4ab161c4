#pragma once

#include "client/csv/rows.h"

namespace qbound::csv {

// A step of the plant, as a row with its next state and its duration.
struct Step : Row {
  int rows = 0;                                   // that it was made of
  std::array<bool, kQbMaxActions> varied{};       // whether the action changed among them
  std::array<double, kMaxExtras> final_extras{};  // of the row that ends an episode; 0 if missing
};

// Makes a file's rows into steps of about one period. A step starts and ends at a row, so no state
// is interpolated, and its action and extras are means over time. It is inexact if its action
// changed, or if one of its rows is marked so.
class Resampler {
 public:
  // With a period of 0, or without a time column, a step goes from each row to the next.
  Resampler(const Columns& columns, Nanoseconds file_step, double period);

  // The step that this row completes, or null. Valid until the next call.
  const Step* Add(const Row& row);

 private:
  void Hold(const Row& row);
  void Begin(const Row& row, bool first);

  bool whole_rows_;
  size_t actions_;
  size_t extras_;
  Nanoseconds file_step_;
  double shortest_;  // seconds
  struct {           // what has been in force since the last row
    Nanoseconds time;
    decltype(Row::action) action;
    decltype(Row::extras) extras;
  } held_{};
  Step open_;
  Step done_;
};

}  // namespace qbound::csv
