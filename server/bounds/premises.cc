#include "server/bounds/premises.h"

#include "absl/strings/str_format.h"

namespace qbound {
namespace {

// Replay stops within this share of a bound's width from its fixed point.
constexpr double kReplayTolerance = 0.005;

// The two ends of a state axis, each with the sign that points out of the box.
struct End {
  const Edge& edge;
  double at;
  double outward;

  double Beyond(double x) const { return outward * (x - at); }
};

std::array<End, 2> Ends(const Axis& axis) {
  return {{{axis.below, axis.range.lo, -1}, {axis.above, axis.range.hi, 1}}};
}

bool HasEnds(const Axis& axis) { return axis.kind == Axis::Kind::kContinuous; }

Conflict Breach(const Transition& step, int output, const std::string& what) {
  return {.reason = absl::StrFormat("transition %d %s", step.position, what),
          .positions = {step.position},
          .output = output,
          .evidence = {step}};
}

}  // namespace

std::string OutputName(const Space& space, int output) {
  if (output == Conflict::kReward) return "reward";
  const std::string& name = space.axes[output].name;
  return absl::StrFormat("next_state[%d]%s", output, name.empty() ? "" : " (" + name + ")");
}

Premises::Premises(Declaration declaration)
    : declared_(std::move(declaration)), box_(declared_.space.box()) {
  for (int i = 0; i < space().size(); ++i) {
    const Axis& axis = space().axes[i];
    if (axis.discrete()) continue;
    floor_[i] = axis.Rounding();
    blur_[i] = axis.sensor_noise + floor_[i];
    scatter_[i] = blur_[i] + 2 * axis.disturbance;
    rounds_ = true;
    disturbed_ |= axis.disturbance > 0;
  }
  value_ = Intersection(declared_.value, StartingRange());
  if (value_.empty()) value_ = declared_.value;
}

Interval Premises::StartingRange() const {
  const auto* plant = std::get_if<PlantSlopes>(&declared_.slopes);
  if (plant == nullptr || discount() == 1) return kEverything;
  // A return is a weighted mean of r / (1 - γ) over its steps and of its final reward.
  const Interval reward = plant->reward_range.Widened(declared_.reward_noise);
  Interval range{reward.lo / (1 - discount()), reward.hi / (1 - discount())};
  for (int i = 0; i < space().states; ++i) {
    if (!HasEnds(space().axes[i])) continue;
    for (const End& end : Ends(space().axes[i])) {
      // Beyond an open edge an episode may end with any ordinary reward.
      if (end.edge.kind == Edge::Kind::kOpen) range = Hull(range, reward);
      if (end.edge.kind == Edge::Kind::kEnds) range = Hull(range, end.edge.final_reward);
    }
  }
  return Outward(range, range.magnitude());
}

double Premises::RewardScatter(double reward) const {
  const double scale = std::max(std::abs(reward), (1 - discount()) * value_.magnitude());
  return 2 * declared_.reward_noise + (rounds_ ? kPlantRounding * scale : 0);
}

std::optional<Point> Premises::Inside(const Point& reported) const {
  for (int i = 0; i < space().states; ++i) {
    const Axis& axis = space().axes[i];
    if (!HasEnds(axis)) continue;
    for (const End& end : Ends(axis)) {
      // Noise may hide that a state is past an open edge, or fake that it is past another kind.
      const double noise =
          end.edge.kind == Edge::Kind::kOpen ? -axis.sensor_noise : axis.sensor_noise;
      if (end.Beyond(reported[i]) > floor_[i] + noise) return std::nullopt;
    }
  }
  return Clamped(box_, reported, StateAxes(space()));
}

Landing Premises::Land(Box successors) const {
  Landing landing{.inside = successors};
  for (int i = 0; i < space().states; ++i) {
    const Axis& axis = space().axes[i];
    if (!HasEnds(axis) || (successors[i].lo > axis.range.lo && successors[i].hi < axis.range.hi)) {
      continue;
    }
    for (const End& end : Ends(axis)) {
      const auto [least, most] =
          std::minmax({end.Beyond(successors[i].lo), end.Beyond(successors[i].hi)});
      if (end.edge.kind == Edge::Kind::kOpen) landing.leaves |= most > 2 * floor_[i];
      if (end.edge.kind == Edge::Kind::kEnds && most >= 0) {
        landing.ending = Hull(landing.ending, end.edge.final_reward);
        landing.continues &= least <= 0;
      }
    }
    landing.inside[i] = {axis.range.Clamp(successors[i].lo), axis.range.Clamp(successors[i].hi)};
  }
  return landing;
}

std::optional<Conflict> Premises::CheckAlone(const Transition& step) const {
  if (auto conflict = CheckEdges(step)) return conflict;
  const auto* plant = std::get_if<PlantSlopes>(&declared_.slopes);
  if (plant != nullptr && !step.terminated &&
      !plant->reward_range.Widened(RewardScatter(step.reward) - declared_.reward_noise)
           .Contains(step.reward)) {
    return Breach(step, Conflict::kReward,
                  absl::StrFormat("has a reward of %g, outside reward_range", step.reward));
  }
  return std::nullopt;
}

std::optional<Conflict> Premises::CheckEdges(const Transition& step) const {
  Interval ending = kNothing;
  for (int i = 0; i < space().states; ++i) {
    if (!HasEnds(space().axes[i])) continue;
    for (const End& end : Ends(space().axes[i])) {
      const double beyond = end.Beyond(step.to[i]);
      const bool ends = end.edge.kind == Edge::Kind::kEnds;
      if (ends && beyond >= -blur_[i]) ending = Hull(ending, end.edge.final_reward);
      if (beyond > blur_[i] && (ends ? !step.terminated : end.edge.kind == Edge::Kind::kClips)) {
        return Breach(
            step, i,
            absl::StrFormat("has %s = %g, past an edge that should have %s", OutputName(space(), i),
                            step.to[i], ends ? "ended the episode" : "clipped it"));
      }
    }
  }
  if (!step.terminated) return std::nullopt;
  if (ending.empty()) {
    // Value slopes need no map of the endings, unless chance can decide one.
    if (std::holds_alternative<ValueSlopes>(declared_.slopes) && !disturbed_) return std::nullopt;
    return Breach(step, Conflict::kReward,
                  "ends the episode, but its next_state is at no edge of KIND_ENDS");
  }
  if (ending.Widened(RewardScatter(step.reward) - declared_.reward_noise).Contains(step.reward)) {
    return std::nullopt;
  }
  return Breach(step, Conflict::kReward,
                absl::StrFormat("ends with a reward of %g, outside final_reward", step.reward));
}

double Premises::Tolerance(Interval bound) const {
  // A change that is held back at every step adds up to 1 / (1 - γ) times itself.
  return kReplayTolerance * std::max(1 - discount(), 1e-4) * bound.width() +
         kRoundingMargin * value_.magnitude();
}

}  // namespace qbound
