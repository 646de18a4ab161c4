// Chooses the period at which to resample logs, by how well the action's effect shows.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/csv/logs.h"
#include "client/csv/resampler.h"
#include "client/csv/response.h"
#include "qbound/v1/spec.pb.h"
#include "server/frozen/layout.h"

namespace qbound::csv {

struct Extent {
  void Add(double x) {
    if (std::isnan(x)) return;
    lo = std::min(lo, x);
    hi = std::max(hi, x);
    whole &= x == std::floor(x);
  }
  double width() const { return hi - lo; }

  double lo = INFINITY;
  double hi = -INFINITY;
  bool whole = true;
};

// What the logs look like at one period.
struct Candidate {
  double MeanSquaredChange(size_t i) const { return squared_change[i] / response.count(); }

  double period;
  Response response;
  Response with_earlier;  // is told the action of the step before, too
  decltype(Row::action) earlier{};
  std::array<double, kQbMaxStates> squared_change{};
  bool averaged = false;  // an action changed within a step
  Extent durations;
};

// Rounded to so many significant digits.
double WithDigits(double x, int digits);

// The spec's period, or else the log's own and then longer ones.
std::vector<double> PeriodsToTry(const Logs& logs, const v1::Spec& spec);
void AddStep(const QbLayout& axes, const Step& step, Candidate& candidate);

// The first candidates: those that leave enough steps, and short enough ones.
std::span<const Candidate> Eligible(std::span<const Candidate> candidates,
                                    std::span<const Extent> states);
// A warning, if the action changes faster than the plant answers.
std::optional<std::string> FindLag(std::span<const Candidate> candidates);
// `notes` gets the reason.
const Candidate& Choose(std::span<const Candidate> candidates, std::vector<std::string>& notes);

}  // namespace qbound::csv
