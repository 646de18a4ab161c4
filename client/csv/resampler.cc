#include "client/csv/resampler.h"

#include <cmath>

namespace qbound::csv {

Resampler::Resampler(const Columns& columns, Nanoseconds file_step, double period)
    : whole_rows_(!columns.next_state.empty()),
      actions_(columns.action.size()),
      extras_(columns.extras.size()),
      file_step_(file_step),
      shortest_(columns.time.empty() ? 0 : period - Seconds(file_step) / 2) {}

void Resampler::Hold(const Row& row) { held_ = {row.time, row.action, row.extras}; }

void Resampler::Begin(const Row& row, bool first) {
  open_ = {row};
  open_.first = first;
  Hold(row);
}

const Step* Resampler::Add(const Row& row) {
  if (whole_rows_) {
    done_ = {row, 1};
    if (row.duration == 0) done_.duration = Seconds(file_step_);
    return &done_;
  }
  if (row.first) {
    Begin(row, true);
    return nullptr;
  }
  const double elapsed = Seconds(row.time - open_.time);
  if (open_.rows++ > 0) {
    // A running mean leaves a constant exactly as it is.
    const double share = Seconds(row.time - held_.time) / elapsed;
    for (size_t a = 0; a < actions_; ++a) {
      open_.varied[a] |= held_.action[a] != open_.action[a];
      open_.inexact |= open_.varied[a];
      open_.action[a] += share * (held_.action[a] - open_.action[a]);
    }
    for (size_t k = 0; k < extras_; ++k)
      open_.extras[k] += share * (held_.extras[k] - open_.extras[k]);
  }
  Hold(row);
  if (elapsed < shortest_ && !row.terminated) {
    open_.inexact |= row.inexact;
    return nullptr;
  }

  done_ = open_;
  done_.next_state = row.state;
  done_.duration = elapsed;
  done_.terminated = row.terminated;
  for (size_t k = 0; k < extras_ && row.terminated; ++k) {
    done_.final_extras[k] = std::isnan(row.extras[k]) ? 0 : row.extras[k];
  }
  Begin(row, false);
  return &done_;
}

}  // namespace qbound::csv
