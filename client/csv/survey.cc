#include "client/csv/survey.h"

#include <algorithm>
#include <cmath>

#include "client/csv/period.h"
#include "client/layout.h"

namespace qbound::csv {
namespace {

constexpr double kStateMargin = 0.1;

// The horizon is about the number of steps that the slowest state takes to cross its range.
double ProposeDiscount(const Candidate& candidate, std::span<const Extent> states) {
  double steps = 0;
  for (size_t i = 0; i < states.size(); ++i) {
    if (candidate.squared_change[i] == 0) continue;
    steps = std::max(steps, states[i].width() / std::sqrt(candidate.MeanSquaredChange(i)));
  }
  return steps < 50 ? 0.95 : steps < 100 ? 0.98 : steps < 200 ? 0.99 : 0.995;
}

void ProposeStateRange(const Extent& seen, v1::Axis& axis) {
  if (!(seen.width() > 1e-9 * std::abs(seen.lo))) return;  // the store then follows the data
  const double unit = std::pow(10, std::floor(std::log10(seen.width())) - 1);
  const double margin = kStateMargin * seen.width();
  axis.set_min(WithDigits(unit * std::floor((seen.lo - margin) / unit), 14));
  axis.set_max(WithDigits(unit * std::ceil((seen.hi + margin) / unit), 14));
}

// No wider than what the plant is known to have been given.
void ProposeActionRange(const Extent& seen, bool averaged, v1::Axis& axis) {
  if (seen.width() < 0) return;
  if (seen.width() == 0 || (seen.whole && seen.width() == 1 && !averaged)) {
    axis.add_values(seen.lo);
    if (seen.width() > 0) axis.add_values(seen.hi);
  } else {
    axis.set_min(seen.lo);
    axis.set_max(seen.hi);
  }
}

}  // namespace

v1::Spec Survey(const Logs& logs, const v1::Spec& declared, const OnProgress& on_progress,
                std::vector<std::string>& notes, std::vector<std::string>& warnings) {
  const client::Layout layout(declared);
  const QbLayout& axes = layout.get();
  const int features =
      axes.states + std::ranges::count(declared.state(), true, &v1::Axis::periodic);
  std::vector<Candidate> candidates;
  for (const double period : PeriodsToTry(logs, declared)) {
    candidates.push_back({period, Response(features, axes.actions, axes.states),
                          Response(features, 2 * axes.actions, axes.states)});
  }
  std::vector<Extent> states(axes.states);
  std::vector<Extent> actions(axes.actions);
  for (size_t file = 0; file < logs.sources.size(); ++file) {
    Rows rows = logs.Open(file);
    std::vector<Resampler> resamplers;
    resamplers.reserve(candidates.size());
    for (const Candidate& c : candidates)
      resamplers.emplace_back(logs.columns, rows.step(), c.period);
    logs.Read(file, rows, on_progress, [&](const Row& row) {
      for (int i = 0; i < axes.states; ++i)
        states[i].Add(QbIntoRange(&axes.state[i], row.state[i]));
      for (int a = 0; a < axes.actions; ++a) actions[a].Add(row.action[a]);
      for (size_t k = 0; k < candidates.size(); ++k) {
        const Step* step = resamplers[k].Add(row);
        if (step == nullptr) continue;
        candidates[k].averaged |= step->varied != decltype(step->varied){};
        AddStep(axes, *step, candidates[k]);
      }
    });
  }

  const std::span<const Candidate> eligible = Eligible(candidates, states);
  const bool keeps_past = declared.delay() > 0 || !declared.past().empty();
  const std::optional<std::string> lag = keeps_past ? std::nullopt : FindLag(eligible);
  if (lag) warnings.push_back(*lag);
  const Candidate& chosen = lag ? eligible[0] : Choose(eligible, notes);
  if (chosen.period == 0 && chosen.durations.hi > 0 && chosen.durations.lo == 0) {
    throw std::runtime_error("--period: some rows have a duration; say how long the others took");
  }
  const Rows first = logs.Open(0);
  v1::Spec spec;
  spec.set_discount(ProposeDiscount(chosen, states));
  const double period = chosen.period > 0 ? chosen.period : chosen.durations.hi;
  if (period > 0) spec.set_period(period);
  for (int i = 0; i < axes.states; ++i) {
    ProposeStateRange(states[i], *spec.add_state());
    spec.mutable_state(i)->set_unit(first.sheet().Unit(first.state_column(i)));
  }
  for (int a = 0; a < axes.actions; ++a) {
    ProposeActionRange(actions[a], chosen.averaged, *spec.add_action());
    spec.mutable_action(a)->set_unit(first.sheet().Unit(first.action_column(a)));
  }
  return spec;
}

}  // namespace qbound::csv
