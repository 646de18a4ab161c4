#include "server/bounds/repeats.h"

#include "absl/hash/hash.h"
#include "absl/strings/str_format.h"

namespace qbound {
namespace {

// Equal readings may hide states 2σ apart. Value slopes do not say what one step makes of that, so
// allow it to stretch a distance, measured in axis ranges, this many times.
constexpr double kAssumedStretch = 4;

}  // namespace

Repeats::Repeats(const Premises& premises, const Samples& samples)
    : premises_(premises), samples_(samples) {}

uint64_t Repeats::Hash(const double* input) const {
  return absl::HashOf(absl::MakeConstSpan(input, premises_.space().size()));
}

void Repeats::Remember(int sample) { by_input_.try_emplace(Hash(samples_.from(sample)), sample); }

std::optional<int> Repeats::Find(const Point& input) const {
  const auto found = by_input_.find(Hash(input.data()));
  if (found == by_input_.end()) return std::nullopt;
  const double* known = samples_.from(found->second);
  if (!std::equal(known, known + premises_.space().size(), input.begin())) return std::nullopt;
  return found->second;
}

size_t Repeats::bytes() const {
  return by_input_.capacity() * 17 +
         extremes_.size() * (64 + (premises_.space().states + 1) * 2 * sizeof(Extreme));
}

double Repeats::Allowance(int output, double reward) const {
  const Space& space = premises_.space();
  const bool is_reward = output == Conflict::kReward;
  if (!is_reward && space.axes[output].discrete()) return 0;
  double allowance = is_reward ? premises_.RewardScatter(reward)
                               : premises_.blur()[output] + premises_.scatter()[output];
  const auto* plant = std::get_if<PlantSlopes>(&premises_.declared().slopes);
  const double size = is_reward ? premises_.value().width() : space.axes[output].range.width();
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].discrete()) continue;
    const double slope = plant != nullptr
                             ? (is_reward ? plant->reward : plant->next[output])[i].magnitude()
                             : kAssumedStretch * size / space.axes[i].range.width();
    allowance += 2 * slope * premises_.blur()[i];
  }
  return allowance + kRoundingMargin * size;
}

std::optional<Conflict> Repeats::Check(int sample, const Transition& step) {
  const Space& space = premises_.space();
  const Transition first = samples_.Get(sample);
  if (first.terminated != step.terminated) {
    // At a declared edge, noise may decide. The edges are checked on their own.
    const Transition& ended = step.terminated ? step : first;
    if (std::ranges::any_of(space.axes, &Axis::noisy)) return std::nullopt;
    return Conflict{
        .reason = absl::StrFormat("transitions %d and %d have equal inputs, but only %d terminates",
                                  first.position, step.position, ended.position),
        .positions = {first.position, step.position},
        .evidence = {first, step}};
  }
  if (first.to == step.to && first.reward == step.reward) return std::nullopt;

  const Extreme origin{.position = first.position};
  Extremes& extremes =
      extremes_.try_emplace(sample, space.states + 1, std::array{origin, origin}).first->second;
  // Nothing follows a termination, so its next state says nothing; at a declared edge its reward
  // has a range of its own.
  if (step.terminated && premises_.disturbed()) return std::nullopt;
  for (int slot = step.terminated ? space.states : 0; slot <= space.states; ++slot) {
    const int output = slot == space.states ? Conflict::kReward : slot;
    const double offset = output == Conflict::kReward
                              ? step.reward - first.reward
                              : space.axes[slot].Difference(step.to[slot], first.to[slot]);
    auto& [least, most] = extremes[slot];
    if (offset < least.offset) least = {offset, step.position};
    if (offset > most.offset) most = {offset, step.position};
    const double spread = most.offset - least.offset;
    const double allowance = Allowance(output, step.reward);
    if (spread <= allowance) continue;

    Conflict conflict{
        .reason = absl::StrFormat("transitions %d and %d have equal inputs, but their %s differs "
                                  "by %g where the declared noise allows %g",
                                  least.position, most.position, OutputName(space, output), spread,
                                  allowance),
        .positions = {least.position, most.position},
        .output = output,
        .evidence = {first, first}};
    for (int end = 0; end < 2; ++end) {
      Transition& witness = conflict.evidence[end];
      (output == Conflict::kReward ? witness.reward : witness.to[slot]) +=
          extremes[slot][end].offset;
    }
    return conflict;
  }
  return std::nullopt;
}

}  // namespace qbound
