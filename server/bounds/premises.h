#pragma once

#include <optional>

#include "server/bounds/declaration.h"
#include "server/space/box.h"

namespace qbound {

// Exceeds the rounding error of a sum of 64 products, relative to the sum of their magnitudes.
inline constexpr double kRoundingMargin = 0x1p-45;

// `interval`, computed to nearest from terms whose magnitudes add up to `scale`, made safe.
inline Interval Outward(Interval interval, double scale) {
  return interval.Widened(kRoundingMargin * scale + std::numeric_limits<double>::min());
}

// What can become of a set of next states at the edges of the box.
struct Landing {
  Box inside;                  // those in the box; a periodic axis is not yet wrapped
  bool continues = true;       // some may go on
  bool leaves = false;         // some may go on beyond the box
  Interval ending = kNothing;  // the final reward of those that may end
};

// A declaration with slopes, and what follows from it for either kind: noise with its floor, the
// starting range of values, and the edges. docs/guarantees.md has the proofs.
class Premises {
 public:
  explicit Premises(Declaration declaration);

  const Declaration& declared() const { return declared_; }
  const Space& space() const { return declared_.space; }
  const Box& box() const { return box_; }
  double discount() const { return declared_.discount; }

  // Holds Q* before any data.
  Interval value() const { return value_; }

  // σ_i: how far a reported coordinate may lie from the true one, the plant's rounding included.
  const Point& blur() const { return blur_; }
  // σ_i + 2δ_i: how far any next state may lie from a reported one with the same start.
  const Point& scatter() const { return scatter_; }
  // 2ε: likewise for the reward.
  double RewardScatter(double reward) const;
  bool disturbed() const { return disturbed_; }

  // The point moved into the box, if its true state is certainly there.
  std::optional<Point> Inside(const Point& reported) const;

  Landing Land(Box successors) const;

  // Whether a transition breaks a declared edge or range, whatever the others say.
  std::optional<Conflict> CheckAlone(const Transition& step) const;

  // Changes of a bound below this are not worth passing on.
  double Tolerance(Interval bound) const;

 private:
  std::optional<Conflict> CheckEdges(const Transition& step) const;
  Interval StartingRange() const;

  Declaration declared_;
  Box box_;
  Interval value_;
  Point floor_{};
  Point blur_{};
  Point scatter_{};
  bool rounds_ = false;
  bool disturbed_ = false;
};

// How messages call a state axis, or the reward.
std::string OutputName(const Space& space, int output);

}  // namespace qbound
