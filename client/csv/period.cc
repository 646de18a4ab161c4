#include "client/csv/period.h"

#include <numbers>

#include "absl/strings/str_format.h"

namespace qbound::csv {
namespace {

constexpr double kLongestPeriod = 1e5;  // in steps of the log
constexpr uint64_t kFewestSteps = 50;   // for a period to be judged
constexpr double kFaintestShare = 0.05;
constexpr double kClearShare = 0.25;
constexpr double kPromptEnough = 1.0 / 3;  // of the share with the action before
constexpr double kNearlyBest = 0.75;
constexpr double kLongestStride = 0.1;  // of a state's extent, in a step

// The slowest file's step, with no more digits than its jitter leaves a meaning to.
double OwnPeriod(const Logs& logs) {
  double step = 0;
  for (size_t k = 0; k < logs.sources.size(); ++k)
    step = std::max(step, Seconds(logs.Open(k).step()));
  int digits = 1;
  while (std::abs(WithDigits(step, digits) - step) > 5e-4 * step) ++digits;
  return WithDigits(step, digits);
}

// Averaged steps narrow no bound, and would break a discrete action and a delay counted in steps.
bool MayResample(const Logs& logs, const v1::Spec& spec) {
  return logs.columns.next_state.empty() && spec.delay() == 0 &&
         spec.assumption_case() == v1::Spec::ASSUMPTION_NOT_SET &&
         std::ranges::all_of(spec.action(), [](auto& axis) { return axis.values().empty(); });
}

// Whether a state moves too far in a step to be steered. What it moves at the log's own period may
// be noise, and does not count.
bool IsTooCoarse(const Candidate& candidate, const Candidate& own, std::span<const Extent> states) {
  for (size_t i = 0; i < states.size(); ++i) {
    const double motion = candidate.MeanSquaredChange(i) - own.MeanSquaredChange(i);
    if (motion > std::pow(kLongestStride * states[i].width(), 2)) return true;
  }
  return false;
}

}  // namespace

double WithDigits(double x, int digits) {
  return std::strtod(absl::StrFormat("%.*g", digits, x).c_str(), nullptr);
}

std::vector<double> PeriodsToTry(const Logs& logs, const v1::Spec& spec) {
  if (spec.has_period()) return {spec.period()};
  const double own = OwnPeriod(logs);
  std::vector<double> periods{own};
  if (own == 0 || !MayResample(logs, spec)) return periods;
  for (int power = std::floor(std::log10(own)); periods.back() < kLongestPeriod * own; ++power) {
    for (const double factor : {1, 2, 5}) {
      const double period = WithDigits(factor * std::pow(10, power), 1);
      if (period > 1.9 * own) periods.push_back(period);
    }
  }
  return periods;
}

void AddStep(const QbLayout& axes, const Step& step, Candidate& candidate) {
  candidate.durations.Add(step.duration);
  if (step.terminated) return;
  std::array<double, 3 * kQbMaxStates + 2 * kQbMaxActions> sample;
  double* end = sample.data();
  for (int i = 0; i < axes.states; ++i) {
    const QbDimension& axis = axes.state[i];
    const double angle = 2 * std::numbers::pi * step.state[i] / (axis.hi - axis.lo);
    *end++ = axis.periodic ? std::sin(angle) : step.state[i];
    if (axis.periodic) *end++ = std::cos(angle);
  }
  double* const rates = end = std::copy_n(step.action.begin(), axes.actions, end);
  for (int i = 0; i < axes.states; ++i) {
    const double change = QbDifference(&axes.state[i], step.next_state[i], step.state[i]);
    candidate.squared_change[i] += change * change;
    *end++ = step.duration > 0 ? change / step.duration : change;
  }
  candidate.response.Add({sample.data(), end});
  if (!step.first) {
    std::copy_backward(rates, end, end + axes.actions);
    std::copy_n(candidate.earlier.begin(), axes.actions, rates);
    candidate.with_earlier.Add({sample.data(), end + axes.actions});
  }
  candidate.earlier = step.action;
}

std::span<const Candidate> Eligible(std::span<const Candidate> candidates,
                                    std::span<const Extent> states) {
  size_t count = 1;
  while (count < candidates.size() && candidates[count].response.count() >= kFewestSteps &&
         !IsTooCoarse(candidates[count], candidates[0], states)) {
    ++count;
  }
  return candidates.first(count);
}

// An action that changes faster than the plant answers shows in later steps. What is left in its
// own step is an echo of earlier actions, and may have either sign. Then this gives a warning.
std::optional<std::string> FindLag(std::span<const Candidate> candidates) {
  double prompt = 0;
  double late = 0;
  double period = 0;
  for (const Candidate& candidate : candidates) {
    prompt = std::max(prompt, candidate.response.ActionShare());
    const double share = candidate.with_earlier.ActionShare();
    if (candidate.with_earlier.count() < kFewestSteps || share <= late) continue;
    late = share;
    period = candidate.period;
  }
  if (late < kClearShare || prompt >= kPromptEnough * late) return std::nullopt;
  return absl::StrFormat(
      "The action changes faster than the plant answers, so the controller may push the wrong way. "
      "It explains at most %.0f%% of the motion in its own step, but %.0f%% with that of the step "
      "before%s. Add a log in which it is held at several levels until the plant follows. If the "
      "plant has a dead time, give --period and --delay.",
      100 * prompt, 100 * late, period > 0 ? absl::StrFormat(", at a period of %g s", period) : "");
}

// The shortest period at which the action shows nearly as well as at any. At a shorter one, noise
// and lag hide it; a longer one leaves fewer steps and a slower controller.
const Candidate& Choose(std::span<const Candidate> candidates, std::vector<std::string>& notes) {
  if (candidates.size() == 1) return candidates[0];
  std::vector<double> shares;
  for (const Candidate& candidate : candidates) shares.push_back(candidate.response.ActionShare());
  const double best = std::ranges::max(shares);
  if (best < kFaintestShare) {
    notes.emplace_back("The action's effect shows at no period, so the log's own is kept.");
    return candidates[0];
  }
  size_t k = 0;
  while (shares[k] < kNearlyBest * best) ++k;
  notes.push_back(absl::StrFormat(
      "Chose a period of %g s, at which the action explains %.0f%% of the motion that the state "
      "does not%s. --period sets another.",
      candidates[k].period, 100 * shares[k],
      k == 0 ? "" : absl::StrFormat(" (%.0f%% at %g s)", 100 * shares[0], candidates[0].period)));
  return candidates[k];
}

}  // namespace qbound::csv
