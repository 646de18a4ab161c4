#pragma once

#include <optional>
#include <string_view>

#include "qbound/v1/spec.pb.h"
#include "qbound/v1/transition.pb.h"
#include "server/space/box.h"
#include "storage/status.h"

// Checks of what users send. Each error is INVALID_ARGUMENT and begins with the field's name.

namespace qbound {

using Numbers = google::protobuf::RepeatedField<double>;

absl::Status Invalid(std::string_view field, std::string_view problem);

// Puts `prefix` and a dot before the field that an error names.
absl::Status Within(std::string_view prefix, const absl::Status& status);
std::string Indexed(std::string_view field, int index);
// The name of axis i, or without one its field, such as "state[0]".
std::string AxisLabel(const Space& space, int i);

// An end that is left out is infinite.
Interval IntervalOf(const v1::Range& range);

// Of a store, a snapshot or a backup.
absl::Status CheckName(std::string_view field, std::string_view name);
absl::Status CheckNumber(std::string_view field, double number);
absl::Status CheckCount(std::string_view field, int64_t count);

// The coordinate of `number` on axis i, or NaN if the axis cannot take it. A state may lie beyond
// its range; an action may not, except by a plant's rounding.
double Coordinate(const Space& space, int i, double number);

// Encodes `numbers` into the given axes of `point`.
absl::Status Encode(std::string_view field, const Numbers& numbers, const Space& space, Axes axes,
                    Point& point);
void Decode(const Point& point, const Space& space, Axes axes, Numbers& numbers);

// The whole box, with its states narrowed to `starts`. Nothing if there are none.
absl::StatusOr<std::optional<Box>> EncodeStarts(
    const google::protobuf::RepeatedPtrField<v1::Range>& starts, const Space& space);

}  // namespace qbound
