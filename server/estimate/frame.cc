#include "server/estimate/frame.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <ranges>

#include "absl/container/flat_hash_map.h"

namespace qbound {
namespace {

constexpr double kMargin = 0.3;     // beyond the data at each end, as a share of their extent
constexpr double kReach = 2;        // a declared end within so many extents is taken instead
constexpr double kUnclipped = 1e6;  // in unit coordinates
constexpr Interval kFinite{-DBL_MAX, DBL_MAX};

double HalfWidth(Interval range) { return 0.5 * range.hi - 0.5 * range.lo; }

// Whether two numbers could be one, rounded to a float.
bool AlmostEqual(double a, double b) { return std::abs(a - b) <= 2e-7 * std::abs(a); }

// The hull of the states on one axis, less wild ones: a glitch, or a plant that ran away.
Interval StateExtent(std::span<const Witness> witnesses, int i) {
  std::vector<double> seen;
  for (const Witness& w : witnesses) seen.insert(seen.end(), {w.from[i], w.to[i]});
  std::ranges::sort(seen);
  const size_t tail = seen.size() / 50;
  const Interval bulk{seen[tail], seen[seen.size() - 1 - tail]};
  if (bulk.lo == bulk.hi) return {seen.front(), seen.back()};
  const Interval tame = bulk.Widened(16 * HalfWidth(bulk));
  return {*std::ranges::lower_bound(seen, tame.lo),
          *std::prev(std::ranges::upper_bound(seen, tame.hi))};
}

// Whether the plant clips an axis at `end`, the furthest that it got. Next states pile up at such
// an edge; with a coarse sensor they pile up at every reading.
bool ClipsAt(std::span<const Witness> witnesses, int i, double end, double declared) {
  const Witness* first = nullptr;
  int arrivals = 0;
  double nearest = kInfinity;
  int at_nearest = 0;
  for (const Witness& w : witnesses) {
    const double gap = std::abs(w.to[i] - end);
    if (gap == 0) {
      if (first == nullptr || w.from[i] != first->from[i]) ++arrivals;
      if (first == nullptr) first = &w;
    } else if (gap <= nearest) {
      at_nearest = gap < nearest ? 1 : at_nearest + 1;
      nearest = gap;
    }
  }
  return arrivals > 0 && (AlmostEqual(end, declared) || (arrivals >= 3 && at_nearest == 1));
}

// Looks for an axis that always takes one value when axis i arrives at `end`.
void FindStop(std::span<const Witness> witnesses, int i, int side, double end, Draft& draft) {
  for (int j = 0; j < draft.states; ++j) {
    if (j == i || draft.axes[j].step > 0 || draft.axes[j].previous >= 0) continue;
    Interval before = kNothing;
    Interval after = kNothing;
    for (const Witness& w : witnesses) {
      if (!AlmostEqual(w.to[i], end)) continue;
      before = Hull(before, {w.from[j], w.from[j]});
      after = Hull(after, {w.to[j], w.to[j]});
    }
    if (after.width() == 0 && before != after && (after.lo == 0 || before.width() > 0)) {
      draft.axes[i].stop_axis[side] = j;
      draft.axes[i].stop_value[side] = QbToUnit(&draft.axes[j], after.lo);
    }
  }
}

struct StateFrame {
  std::array<double, 2> ends;
  std::array<bool, 2> clips;
};

StateFrame FrameState(const Axis& axis, std::span<const Witness> witnesses, int i) {
  const Interval extent = StateExtent(witnesses, i);
  double half = HalfWidth(extent);
  if (half == 0) half = 1e-3 * std::min(HalfWidth(axis.range), std::max(1.0, extent.magnitude()));
  StateFrame frame{};
  for (const int side : {0, 1}) {
    const double outward = side == 0 ? -1 : 1;
    const double seen = side == 0 ? extent.lo : extent.hi;
    const double declared = side == 0 ? axis.range.lo : axis.range.hi;
    const double room = outward * (declared - seen);
    const bool near = AlmostEqual(seen, declared) || (room >= 0 && room <= 2 * kReach * half);
    frame.ends[side] = kFinite.Clamp(near ? declared : seen + outward * 2 * kMargin * half);
    frame.clips[side] = near && (side == 0 ? axis.below : axis.above).kind == Edge::Kind::kClips;
    if (extent.lo < extent.hi && ClipsAt(witnesses, i, seen, declared)) {
      frame.ends[side] = seen;
      frame.clips[side] = true;
    }
  }
  return frame;
}

}  // namespace

QbAxis UnitAxis(const Axis& axis, Interval range) {
  range = Intersection(range, kFinite);
  QbAxis unit{.centre = range.middle(),
              .scale = std::max(HalfWidth(range), DBL_MIN),
              .clip = {-kUnclipped, kUnclipped},
              .stop_axis = {-1, -1},
              .periodic = axis.periodic(),
              .previous = axis.previous};
  if (axis.discrete()) {
    // An axis of one value gets index 0 at both ends.
    unit.scale = unit.centre = std::max(unit.centre, 0.125);
    unit.step = std::min(1 / unit.scale, 2.0);
    unit.clip[0] = -1;
    unit.clip[1] = 1;
  }
  return unit;
}

Draft ChooseFrame(const Space& space, std::span<const Witness> witnesses) {
  Draft draft{.states = space.states, .parameters = static_cast<int>(space.parameters.size())};
  draft.shifts.resize(space.parameters.size() * kQbShifts);
  std::vector<StateFrame> frames(space.states);
  for (int i = 0; i < space.size(); ++i) {
    const Axis& axis = space.axes[i];
    Interval range = axis.range;
    if (i < space.states - draft.parameters && axis.kind == Axis::Kind::kContinuous &&
        axis.previous < 0) {
      frames[i] = FrameState(axis, witnesses, i);
      range = {frames[i].ends[0], frames[i].ends[1]};
    }
    draft.axes.push_back(UnitAxis(axis, range));
  }
  for (int i = 0; i < space.states; ++i) {
    if (const int source = space.axes[i].previous; source >= 0) {
      draft.axes[i].centre = draft.axes[source].centre;
      draft.axes[i].scale = draft.axes[source].scale;
    }
    for (const int side : {0, 1}) {
      if (!frames[i].clips[side]) continue;
      draft.axes[i].clip[side] = side == 0 ? -1 : 1;
      FindStop(witnesses, i, side, frames[i].ends[side], draft);
    }
  }
  double largest = 0;
  for (const Witness& w : witnesses) largest = std::max(largest, std::abs(w.reward));
  draft.settings.reward_scale = largest > 0 ? largest : 1;
  return draft;
}

Unit Reframe(const QbModel& from, const double* state, const QbModel& to) {
  Unit unit{};
  for (int i = 0; i < from.states; ++i) {
    unit[i] = QbToUnit(&to.axes[i], QbFromUnit(&from.axes[i], state[i]));
  }
  return unit;
}

Sample ToSample(const QbPolicy& frame, const Witness& witness) {
  const QbModel& model = frame.model;
  const int axes = model.states + model.actions;
  const double periods = std::clamp(witness.periods, 1e-6, 1e6);
  Sample sample{.weight = witness.weight,
                .periods = periods,
                .age = witness.age,
                .terminated = witness.terminated,
                .first = witness.first};
  // A final reward comes once, however long the step.
  sample.reward = QbClamp(witness.reward / frame.settings->reward_scale, -1e6, 1e6) /
                  (witness.terminated ? 1 : periods);
  for (int i = 0; i < axes; ++i) sample.inputs[i] = QbToUnit(&model.axes[i], witness.from[i]);
  for (int i = 0; i < model.states; ++i) {
    const QbAxis& axis = model.axes[i];
    const double next = QbToUnit(&axis, witness.to[i]);
    const double change = next - sample.inputs[i];
    sample.inputs[axes + i] = next;
    sample.change[i] = (axis.periodic ? QbWrap(change) : change) / (axis.step > 0 ? 1 : periods);
    sample.clipped |= axis.step == 0 && (next < axis.clip[0] + 1e-6 || next > axis.clip[1] - 1e-6);
  }
  if (model.program != nullptr) {
    sample.reward =
        QbDeclaredReward(&model, sample.inputs.data(), &sample.inputs[axes], sample.terminated);
  }
  return sample;
}

void MarkCrowds(const Draft& draft, std::span<Sample> samples) {
  constexpr int kMostInACell = 12;
  absl::flat_hash_map<std::array<int32_t, kQbMaxAxes + 1>, int> counts;
  for (Sample& sample : std::views::reverse(samples)) {
    std::array<int32_t, kQbMaxAxes + 1> cell{sample.terminated};
    for (int i = 0; i < draft.size(); ++i) {
      const double width = draft.axes[i].step > 0 ? draft.axes[i].step / 2 : 0.125;
      cell[i + 1] = static_cast<int32_t>(QbClamp(std::round(sample.inputs[i] / width), -1e9, 1e9));
    }
    sample.crowded = ++counts[cell] > kMostInACell;
  }
}

std::vector<Sample> ToSamples(const QbPolicy& frame, std::span<const Witness> witnesses) {
  std::vector<Sample> samples;
  samples.reserve(witnesses.size());
  for (const Witness& witness : witnesses) samples.push_back(ToSample(frame, witness));
  const auto wild = [](const Sample& sample) {
    return std::ranges::any_of(sample.inputs, [](double z) { return std::abs(z) > 3; });
  };
  if (!std::ranges::all_of(samples, wild)) std::erase_if(samples, wild);
  return samples;
}

}  // namespace qbound
