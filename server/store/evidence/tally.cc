#include "server/store/evidence/tally.h"

#include <algorithm>

#include "server/space/dimension.h"
#include "server/store/evidence/statistics.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

constexpr int kWorstTraces = 3;
constexpr int kTraceRows = 1000;

const v1::Axis& DeclaredAxis(const v1::Spec& spec, int i) {
  return i < spec.state_size() ? spec.state(i) : spec.action(i - spec.state_size());
}

// Empty unless it is a measured state axis that can leave its envelope or its range.
v1::Range OwnLimit(const v1::Spec& spec, int i) {
  const v1::Axis& axis = DeclaredAxis(spec, i);
  v1::Range limit = axis.envelope();
  if (axis.has_envelope() || axis.periodic() || i >= spec.state_size() ||
      !axis.previous().empty()) {
    return limit;
  }
  if (axis.has_min()) limit.set_min(axis.min());
  if (axis.has_max()) limit.set_max(axis.max());
  return limit;
}

void CountEpisode(v1::Evidence::Frequency& frequency, bool had_it) {
  if (had_it) frequency.set_episodes(frequency.episodes() + 1);
}

}  // namespace

absl::StatusOr<Tally> Tally::For(const v1::Trial& trial, std::shared_ptr<const Syllabus> syllabus) {
  Tally tally;
  tally.syllabus_ = std::move(syllabus);
  *tally.evidence_.mutable_trial() = trial;
  *tally.evidence_.mutable_spec() = tally.syllabus_->spec;
  QB_RETURN_IF_ERROR(tally.WatchLimits());
  return tally;
}

absl::Status Tally::WatchLimits() {
  const auto& given = evidence_.trial().limits();
  std::vector<std::string> names;
  for (int i = 0; i < syllabus_->space().size(); ++i) {
    names.push_back(AxisLabel(syllabus_->space(), i));
    const auto replaced = std::ranges::find(given, names.back(), &v1::Limit::axis);
    const v1::Range range =
        replaced != given.end() ? replaced->range() : OwnLimit(syllabus_->spec, i);
    if (!range.has_min() && !range.has_max()) continue;
    watches_.push_back({i, IntervalOf(range)});
    v1::Limit& limit = *evidence_.add_limits()->mutable_limit();
    limit.set_axis(names.back());
    *limit.mutable_range() = range;
  }
  for (int k = 0; k < given.size(); ++k) {
    const Interval allowed = IntervalOf(given[k].range());
    if (!(allowed.lo <= allowed.hi)) return Invalid(Indexed("limits", k), "has min above max");
    if (!std::ranges::contains(names, given[k].axis()) ||
        std::ranges::count(given, given[k].axis(), &v1::Limit::axis) > 1) {
      return Invalid(Indexed("limits", k), "must name a state or action axis that no other names");
    }
  }
  return absl::OkStatus();
}

bool Tally::Violates(const Row& row) {
  const Space& space = syllabus_->space();
  bool violates = false;
  for (int k = 0; k < std::ssize(watches_); ++k) {
    const int i = watches_[k].axis;
    if (i >= space.states && row.action().empty()) continue;
    const QbDimension dimension = DimensionOf(space.axes[i]);
    const double number =
        QbIntoRange(&dimension, i < space.states ? row.state(i) : row.action(i - space.states));
    v1::Range& reached = *evidence_.mutable_limits(k)->mutable_reached();
    if (!reached.has_min() || number < reached.min()) reached.set_min(number);
    if (!reached.has_max() || number > reached.max()) reached.set_max(number);
    if (!watches_[k].allowed.Contains(number)) violates = watches_[k].broken = true;
  }
  return violates;
}

// The newest row is always there, so the last is too.
void Tally::Trace(Row row) {
  auto& rows = *trace_.mutable_rows();
  const auto spare = [this](const Row& it) {
    return it.step() % stride_ != 0 && it.step() != first_violation_;
  };
  if (!rows.empty() && spare(*rows.rbegin())) rows.RemoveLast();
  if (rows.size() > kTraceRows) {
    stride_ *= 2;
    rows.erase(std::remove_if(rows.begin(), rows.end(), spare), rows.end());
  }
  *rows.Add() = std::move(row);
}

void Tally::Add(Row row) {
  if (row.step() == 0) {
    episode_.Clear();
    trace_.Clear();
    episode_.set_seed(seed());
    trace_.set_seed(seed());
    first_violation_.reset();
    weight_ = stride_ = 1;
  } else {
    episode_.set_steps(row.step());
    episode_.set_total_reward(episode_.total_reward() + row.reward());
    episode_.set_discounted_return(episode_.discounted_return() + weight_ * row.reward());
    weight_ *= syllabus_->declaration.discount;
  }
  row.set_violates(Violates(row));
  if (row.violates()) {
    episode_.set_violations(episode_.violations() + 1);
    first_violation_ = first_violation_.value_or(row.step());
  }
  Trace(std::move(row));
}

void Tally::EndEpisode(bool terminated) {
  episode_.set_terminated(terminated);
  *evidence_.add_episodes() = episode_;
  CountEpisode(*evidence_.mutable_terminated(), terminated);
  CountEpisode(*evidence_.mutable_violated(), episode_.violations() > 0);
  for (int k = 0; k < std::ssize(watches_); ++k) {
    CountEpisode(*evidence_.mutable_limits(k)->mutable_violated(),
                 std::exchange(watches_[k].broken, false));
  }
  auto& worst = *evidence_.mutable_worst();
  *worst.Add() = std::move(trace_);
  const auto merit = [this](const v1::Evidence::Trace* trace) {
    const auto& episode =
        evidence_.episodes(static_cast<int>(trace->seed() - evidence_.trial().seed()));
    return std::pair(episode.violations() == 0, episode.total_reward());
  };
  std::stable_sort(worst.pointer_begin(), worst.pointer_end(),
                   [&](const auto* a, const auto* b) { return merit(a) < merit(b); });
  if (worst.size() > kWorstTraces) worst.RemoveLast();
}

v1::Evidence Tally::Finish() && {
  const int n = episodes();
  double mean = 0;
  double squares = 0;
  for (const auto& episode : evidence_.episodes()) mean += episode.total_reward() / n;
  for (const auto& episode : evidence_.episodes()) {
    squares += std::pow(episode.total_reward() - mean, 2);
  }
  evidence_.set_mean_return(mean);
  if (n > 1) evidence_.set_standard_error(std::sqrt(squares / (n - 1) / n));
  evidence_.set_least_return(
      std::ranges::min(evidence_.episodes(), {}, &v1::Evidence::Episode::total_reward)
          .total_reward());
  const auto bound = [&](v1::Evidence::Frequency& it) {
    it.set_chance_at_most(
        ChanceAtMost(static_cast<int>(it.episodes()), n, evidence_.trial().confidence()));
  };
  bound(*evidence_.mutable_violated());
  bound(*evidence_.mutable_terminated());
  for (auto& limit : *evidence_.mutable_limits()) bound(*limit.mutable_violated());
  return std::move(evidence_);
}

}  // namespace qbound
