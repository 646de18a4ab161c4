#include "client/csv/rows.h"

#include <algorithm>
#include <cmath>

namespace qbound::csv {
namespace {

constexpr size_t kStepsMeasured = 4000;
constexpr double kGapInSteps = 1.9;  // so that one lost row shows, and jitter does not
constexpr char kMissingValue[] = ": the value is missing; fill it in, or pass --skip-missing";

// What loggers write for a sensor that does not answer, if it comes out of the blue.
bool IsDropout(double reading, double before) {
  return (reading == -999 || reading == -9999 || reading == -99999) && before > reading / 4;
}

std::vector<int> Locate(const Sheet& sheet, const std::vector<std::string>& names) {
  std::vector<int> columns(names.size());
  std::ranges::transform(names, columns.begin(), [&](auto& name) { return sheet.Column(name); });
  return columns;
}

int Locate(const Sheet& sheet, const std::string& name) {
  return name.empty() ? -1 : sheet.Column(name);
}

}  // namespace

std::vector<std::string> AxisColumns(const Columns& columns) {
  std::vector<std::string> names = columns.state;
  names.insert(names.end(), columns.action.begin(), columns.action.end());
  return names;
}

Rows::Rows(const Source& source, const Columns& columns, const RowOptions& options)
    : sheet_(source, options.form, AxisColumns(columns)),
      skip_missing_(options.skip_missing),
      state_(Locate(sheet_, columns.state)),
      action_(Locate(sheet_, columns.action)),
      next_state_(Locate(sheet_, columns.next_state)),
      extras_(Locate(sheet_, columns.extras)),
      time_(Locate(sheet_, columns.time)),
      episode_(Locate(sheet_, columns.episode)),
      terminated_(Locate(sheet_, columns.terminated)),
      truncated_(Locate(sheet_, columns.truncated)),
      duration_(Locate(sheet_, columns.duration)),
      inexact_(Locate(sheet_, columns.inexact)),
      excluded_(Locate(sheet_, columns.excluded)),
      clock_(options.time_unit || time_ < 0 ? options.time_unit : SecondsIn(sheet_.Unit(time_))) {
  if (time_ < 0) return;
  step_ = MeasureStep(Sheet(source, options.form, AxisColumns(columns)));
  max_gap_ = options.max_gap.value_or(kGapInSteps * Seconds(step_));
}

Nanoseconds Rows::ReadTime(Sheet& sheet, Clock& clock) const {
  try {
    return clock.Read(sheet.cell(time_), sheet.numbers());
  } catch (const std::invalid_argument& error) {
    sheet.Fail(time_, error.what());
  }
}

Nanoseconds Rows::MeasureStep(Sheet ahead) const {
  Clock clock = clock_;
  std::vector<Nanoseconds> steps;
  std::optional<Nanoseconds> last;
  std::string episode;
  std::string first_stall;
  size_t stalls = 0;
  while (steps.size() + stalls < kStepsMeasured && ahead.Next()) {
    if (IsMissing(ahead.cell(time_))) continue;
    const Nanoseconds time = ReadTime(ahead, clock);
    if (episode_ >= 0 && ahead.cell(episode_) != episode) {
      episode = std::string(ahead.cell(episode_));
    } else if (last && time > *last) {
      steps.push_back(time - *last);
    } else if (last && stalls++ == 0) {
      first_stall = ahead.Place(time_);
    }
    last = time;
  }
  if (2 * stalls > steps.size() + 1) {
    throw std::runtime_error(first_stall +
                             ": the time does not advance, here and in many other rows; put the "
                             "oldest row first, and save the time with all its digits");
  }
  if (steps.empty()) return {};
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, median);
  return *median;
}

bool Rows::ReadFlag(int column) {
  if (column < 0 || sheet_.cell(column).empty()) return false;
  const double flag = sheet_.Number(column);
  if (flag != 0 && flag != 1) sheet_.Fail(column, "must be 0 or 1, or false or true");
  return flag == 1;
}

int Rows::ReadNumbers(const std::vector<int>& columns, double* numbers) {
  int missing = -1;
  for (const int column : columns) {
    *numbers = sheet_.Number(column);
    if (std::isnan(*numbers++) && missing < 0) missing = column;
  }
  return missing;
}

// Whether the row can be used.
bool Rows::ReadRow(Row& row) {
  if (ReadFlag(excluded_)) return false;
  int needed = std::max(ReadNumbers(state_, row.state.data()),
                        ReadNumbers(next_state_, row.next_state.data()));
  for (size_t i = 0; i < state_.size() && counts_.rows > 1; ++i) {
    if (IsDropout(row.state[i], row_.state[i])) needed = state_[i];
  }
  if (time_ >= 0 && IsMissing(sheet_.cell(time_))) needed = time_;
  const int later =
      std::max(ReadNumbers(action_, row.action.data()), ReadNumbers(extras_, row.extras.data()));
  if (needed < 0 && !next_state_.empty()) needed = later;
  if (needed >= 0 && skip_missing_) return false;
  if (needed >= 0) throw std::runtime_error(sheet_.Place(needed) + kMissingValue);

  if (time_ >= 0) row.time = ReadTime(sheet_, clock_);
  if (duration_ >= 0 && !sheet_.cell(duration_).empty()) {
    row.duration = sheet_.Number(duration_);
    if (!(row.duration > 0)) sheet_.Fail(duration_, "must be a positive number of seconds");
  }
  row.terminated = ReadFlag(terminated_);
  row.truncated = ReadFlag(truncated_);
  row.inexact = ReadFlag(inexact_);
  row.first = !Continues(row);
  if (!row.first && !incomplete_.empty()) {
    if (!skip_missing_) throw std::runtime_error(incomplete_ + kMissingValue);
    counts_.skipped.Add(sheet_.line() - 1);
    row.first = true;
  }
  incomplete_ = later < 0 ? "" : sheet_.Place(later);
  return true;
}

bool Rows::Continues(const Row& row) {
  if (episode_ >= 0 && sheet_.cell(episode_) != episode_name_) {
    episode_name_ = std::string(sheet_.cell(episode_));
    return false;
  }
  if (broken_ || row_.terminated || row_.truncated) return false;
  if (!next_state_.empty() && !std::equal(row.state.begin(), row.state.begin() + next_state_.size(),
                                          row_.next_state.begin())) {
    return false;
  }
  if (time_ < 0) return true;
  // A row that was written twice is dropped by Next.
  if (row.time == row_.time && row.state == row_.state && row.action == row_.action) return true;
  if (row.time > row_.time && Seconds(row.time - row_.time) <= max_gap_) return true;
  counts_.gaps.Add(sheet_.line());
  return false;
}

const Row* Rows::Next() {
  while (sheet_.Next()) {
    ++counts_.rows;
    broken_ |= sheet_.after_header();
    Row row;
    broken_ = !ReadRow(row);
    if (broken_ || (time_ >= 0 && !row.first && row.time == row_.time)) {
      counts_.skipped.Add(sheet_.line());
      continue;
    }
    counts_.runs += row.first ? 1 : 0;
    return &(row_ = row);
  }
  return nullptr;
}

}  // namespace qbound::csv
