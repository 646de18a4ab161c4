#pragma once

#include <string>
#include <vector>

#include "server/space/interval.h"

namespace qbound {

// What the plant does at one end of a state axis.
struct Edge {
  enum class Kind { kOpen, kClips, kEnds };
  Kind kind = Kind::kOpen;
  Interval final_reward;  // with kEnds
};

// A correct plant may compute in float32: allow it four units in the last place.
inline constexpr double kPlantRounding = 0x1p-21;

// One coordinate of a state or an action. Inside the server a discrete axis is addressed by the
// index of its value and a periodic one lies within its range; `Encode` and `Decode` translate.
struct Axis {
  enum class Kind { kContinuous, kPeriodic, kDiscrete };

  std::string name;
  Kind kind = Kind::kContinuous;
  Interval range = kEverything;  // infinite at an end that was left out; [0, count - 1] if discrete
  std::vector<double> values;    // of a discrete axis, ascending
  double sensor_noise = 0;
  double disturbance = 0;
  Edge below;
  Edge above;
  Interval envelope = kEverything;  // where a state should stay, in the user's numbers
  int previous = -1;                // the axis whose last value this state axis holds, if any

  bool discrete() const { return kind == Kind::kDiscrete; }
  bool noisy() const { return sensor_noise + disturbance > 0; }
  bool periodic() const { return kind == Kind::kPeriodic; }

  // The coordinate of a user's number: NaN if the axis is discrete and has no such value.
  double Encode(double value) const;
  double Decode(double coordinate) const;

  // How far a plant's rounding may move a number, on an axis with a finite range. It stays a small
  // share of a range that is narrow and far from zero.
  double Rounding() const {
    return std::min(kPlantRounding * range.magnitude(), 0x1p-12 * range.width());
  }

  // to - from, the short way round on a periodic axis.
  double Difference(double to, double from) const {
    const bool wraps = periodic() && std::abs(to - from) > range.width() / 2;
    return wraps ? std::remainder(to - from, range.width()) : to - from;
  }
};

}  // namespace qbound
