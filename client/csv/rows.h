#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/csv/clock.h"
#include "client/csv/sheet.h"
#include "server/frozen/model.h"

namespace qbound::csv {

inline constexpr int kMaxExtras = 8;

// Which column is which. An empty name means that there is none.
struct Columns {
  std::vector<std::string> state;
  std::vector<std::string> action;
  std::vector<std::string> next_state;  // if there are any, each row is a whole transition
  std::vector<std::string> extras;      // what the reward needs besides
  std::string time;
  std::string episode;
  std::string terminated;
  std::string truncated;
  std::string duration;
  std::string inexact;
  std::string excluded;
};

struct RowOptions {
  Form form;
  std::optional<double> time_unit;  // seconds
  std::optional<double> max_gap;    // seconds
  bool skip_missing = false;        // a row with a missing value is a gap, and no error
};

struct Row {
  std::array<double, kQbMaxStates> state{};
  // These two are NaN where they are missing, which only the last row of a run can afford.
  std::array<double, kQbMaxActions> action{};
  std::array<double, kMaxExtras> extras{};
  std::array<double, kQbMaxStates> next_state{};
  Nanoseconds time{};
  double duration = 0;  // seconds, if a column gives it
  bool terminated = false;
  bool truncated = false;
  bool inexact = false;
  bool first = true;  // of a run: nothing may join it to the row before
};

// How often something happened, and at which line first.
struct Incidents {
  void Add(uint64_t line) { first_line = count++ == 0 ? line : first_line; }

  uint64_t count = 0;
  uint64_t first_line = 0;
};

struct RowCounts {
  uint64_t rows = 0;
  uint64_t runs = 0;
  Incidents gaps;     // in time, forward or back
  Incidents skipped;  // rows that are incomplete, excluded or repeated
};

// A file's rows as numbers, in unbroken runs.
class Rows {
 public:
  Rows(const Source& source, const Columns& columns, const RowOptions& options);

  // Null at the end. Valid until the next call.
  const Row* Next();

  // The median time between the first few thousand rows. 0 without a time column.
  Nanoseconds step() const { return step_; }
  const RowCounts& counts() const { return counts_; }
  const Sheet& sheet() const { return sheet_; }
  int state_column(int i) const { return state_[i]; }
  int action_column(int a) const { return action_[a]; }
  int next_state_column(int i) const { return next_state_[i]; }

 private:
  Nanoseconds MeasureStep(Sheet ahead) const;
  Nanoseconds ReadTime(Sheet& sheet, Clock& clock) const;
  bool ReadFlag(int column);
  // The first of the columns whose value is missing, or -1.
  int ReadNumbers(const std::vector<int>& columns, double* numbers);
  bool ReadRow(Row& row);
  bool Continues(const Row& row);

  Sheet sheet_;
  bool skip_missing_;
  std::vector<int> state_, action_, next_state_, extras_;
  int time_, episode_, terminated_, truncated_, duration_, inexact_, excluded_;  // or -1
  Clock clock_;
  Nanoseconds step_{};
  double max_gap_ = 0;

  Row row_;
  std::string episode_name_;
  bool broken_ = true;      // the next row starts a run
  std::string incomplete_;  // the place in row_ of a missing value that the next row would need
  RowCounts counts_;
};

// The names by which a file's header is known.
std::vector<std::string> AxisColumns(const Columns& columns);

}  // namespace qbound::csv
