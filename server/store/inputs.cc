#include "server/store/inputs.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/space/dimension.h"
#include "server/store/limits.h"

namespace qbound {
namespace {

constexpr size_t kLongestStoreName = 63;

std::string WhyNotCoordinate(const Axis& axis, double number) {
  if (axis.discrete()) return absl::StrFormat("%g is not one of the axis's values", number);
  if (axis.periodic()) return absl::StrFormat("%g is over a million turns; wrap it", number);
  return absl::StrFormat(
      "%.9g is outside the axis's range, %.9g to %.9g; send the action that was applied, or widen "
      "the range",
      number, axis.range.lo, axis.range.hi);
}

// The coordinates whose numbers lie in `range`. Empty if there are none.
Interval CoordinatesIn(const Axis& axis, Interval range) {
  if (!axis.discrete()) return Intersection(range, axis.range);
  const auto first = std::ranges::lower_bound(axis.values, range.lo) - axis.values.begin();
  const auto end = std::ranges::upper_bound(axis.values, range.hi) - axis.values.begin();
  return {static_cast<double>(first), static_cast<double>(end - 1)};
}

}  // namespace

absl::Status Invalid(std::string_view field, std::string_view problem) {
  return absl::InvalidArgumentError(std::string(field) + ": " + std::string(problem));
}

absl::Status Within(std::string_view prefix, const absl::Status& status) {
  if (!absl::IsInvalidArgument(status)) return status;
  return absl::InvalidArgumentError(absl::StrCat(std::string(prefix), ".", status.message()));
}

std::string Indexed(std::string_view field, int index) {
  return absl::StrFormat("%s[%d]", std::string(field), index);
}

std::string AxisLabel(const Space& space, int i) {
  if (!space.axes[i].name.empty()) return space.axes[i].name;
  return i < space.states ? Indexed("state", i) : Indexed("action", i - space.states);
}

Interval IntervalOf(const v1::Range& range) {
  return {range.has_min() ? range.min() : -kInfinity, range.has_max() ? range.max() : kInfinity};
}

absl::Status CheckName(std::string_view field, std::string_view name) {
  const auto plain = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); };
  const auto allowed = [&](char c) { return plain(c) || c == '.' || c == '_' || c == '-'; };
  if (!name.empty() && name.size() <= kLongestStoreName && plain(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return Invalid(field,
                 "must be 1 to 63 characters from a-z, 0-9, '.', '_' and '-', and begin with a "
                 "letter or a digit");
}

absl::Status CheckNumber(std::string_view field, double number) {
  if (std::abs(number) <= limits::kLargestNumber) return absl::OkStatus();
  return Invalid(field, std::isfinite(number)
                            ? absl::StrFormat("%g is beyond the limit of 1e100; rescale it", number)
                            : absl::StrFormat("must be a finite number, not %g", number));
}

absl::Status CheckCount(std::string_view field, int64_t count) {
  if (count <= limits::kBatch) return absl::OkStatus();
  return Invalid(field, absl::StrFormat("%d is over the limit of %d a call; split it into several",
                                        count, limits::kBatch));
}

double Coordinate(const Space& space, int i, double number) {
  // Nearly every number is its own coordinate, and a batch has a million of them.
  if (const Axis& plain = space.axes[i]; plain.kind == Axis::Kind::kContinuous &&
                                         plain.range.Contains(number) &&
                                         std::abs(number) <= limits::kLargestNumber) {
    return number;
  }
  const QbDimension axis = DimensionOf(space.axes[i]);
  double coordinate = 0;
  const bool taken =
      (i < space.states ? QbEncodeState : QbEncodeInRange)(&axis, number, &coordinate);
  return taken ? coordinate : std::numeric_limits<double>::quiet_NaN();
}

absl::Status Encode(std::string_view field, const Numbers& numbers, const Space& space, Axes axes,
                    Point& point) {
  if (numbers.size() != axes.end - axes.first) {
    return Invalid(field, absl::StrFormat("has %d numbers; send %d, one for each axis",
                                          numbers.size(), axes.end - axes.first));
  }
  for (int k = 0, i = axes.first; i < axes.end; ++k, ++i) {
    point[i] = Coordinate(space, i, numbers[k]);
    if (!std::isnan(point[i])) continue;
    QB_RETURN_IF_ERROR(CheckNumber(Indexed(field, k), numbers[k]));
    return Invalid(Indexed(field, k), WhyNotCoordinate(space.axes[i], numbers[k]));
  }
  return absl::OkStatus();
}

void Decode(const Point& point, const Space& space, Axes axes, Numbers& numbers) {
  for (int i = axes.first; i < axes.end; ++i) numbers.Add(space.axes[i].Decode(point[i]));
}

absl::StatusOr<std::optional<Box>> EncodeStarts(
    const google::protobuf::RepeatedPtrField<v1::Range>& starts, const Space& space) {
  if (starts.empty()) return std::nullopt;
  if (starts.size() != space.states) {
    return Invalid("starts", absl::StrFormat("has %d ranges; send %d, one for each state axis",
                                             starts.size(), space.states));
  }
  Box box = space.box();
  for (int i = 0; i < space.states; ++i) {
    const Interval range = IntervalOf(starts[i]);
    box[i] = CoordinatesIn(space.axes[i], range);
    // An arc of a periodic axis may cross its seam; points drawn from it are wrapped.
    if (space.axes[i].periodic() &&
        range.magnitude() < kQbMostTurns * space.axes[i].range.width() &&
        range.width() < space.axes[i].range.width()) {
      box[i] = range;
    }
    if (!(range.lo <= range.hi) || box[i].empty()) {
      return Invalid(Indexed("starts", i), "must have min <= max, and overlap its axis");
    }
  }
  return box;
}

}  // namespace qbound
