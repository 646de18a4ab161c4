#include "server/bounds/width.h"

namespace qbound {
namespace {

constexpr int kWidthsARound = 2048;
constexpr int kMostWidths = 262'144;
// Three standard errors of a random sample. An even one does better.
constexpr double kWidthError = 0.01 / 3;

// How many points the box has on `axes`: infinite unless all are discrete.
double PointCount(const Space& space, const Box& box, Axes axes) {
  double count = 1;
  for (int i = axes.first; i < axes.end; ++i) {
    if (box[i].width() > 0) count *= space.axes[i].discrete() ? box[i].width() + 1 : kInfinity;
  }
  return count;
}

int SmoothAxes(const Space& space, Axes axes) {
  return static_cast<int>(std::count_if(space.axes.begin() + axes.first,
                                        space.axes.begin() + axes.end,
                                        [](const Axis& axis) { return !axis.discrete(); }));
}

void AddThesisForecasts(const Premises& premises, const ValueSlopes& slopes, double wanted,
                        Forecast& forecast) {
  const Space& space = premises.space();
  const double d = SmoothAxes(space, AllAxes(space));
  // w_r^D = (D + 1)/2 × (2 / (1 - γ))^(D + 1) × Π width_i L_i  (11-2-20), for each combination of
  // discrete values.
  double reference = (d + 1) / 2 * std::pow(2 / (1 - premises.discount()), d + 1);
  double combinations = 1;
  for (int i = 0; i < space.size(); ++i) {
    const double width = space.axes[i].range.width();
    (space.axes[i].discrete() ? combinations : reference) *=
        space.axes[i].discrete() ? width + 1 : width * slopes.slopes[i];
  }
  // w_k = c w_r / (D k + (c w_r / w_0)^D)^(1/D), solved for k, with c = 2 or 1/2.
  const double per_unit = reference * combinations / d *
                          (std::pow(wanted, -d) - std::pow(premises.value().width(), -d));
  if (!std::isfinite(per_unit) || reference == 0) return;
  forecast.thesis_bound = std::max(0.0, std::pow(2, d) * per_unit);
  forecast.thesis_estimate = std::max(0.0, std::pow(0.5, d) * per_unit);
}

}  // namespace

double MeanWidth(const Bounds& bounds, const std::optional<Box>& starts) {
  const Space& space = bounds.premises().space();
  const Box box = starts.value_or(bounds.premises().box());
  const Axes axes = starts ? StateAxes(space) : AllAxes(space);
  const auto width_at = [&](const Point& x) {
    return (starts ? bounds.V(x) : bounds.Q(x)).width();
  };
  double sum = 0;
  if (const double count = PointCount(space, box, axes); count <= kMostWidths) {
    for (int index = 0; index < count; ++index) {
      Point point{};
      for (int i = 0, rest = index; i < axes.end; ++i) {
        const int values = static_cast<int>(box[i].width()) + 1;
        point[i] = box[i].lo + rest % values;
        rest /= values;
      }
      sum += width_at(point);
    }
    return sum / count;
  }
  double squares = 0;
  for (int n = 1;; ++n) {
    const double width = width_at(PointAt(space, box, EvenShares(n)));
    sum += width;
    squares += width * width;
    if (n % kWidthsARound != 0) continue;
    const double mean = sum / n;
    const double variance = squares / n - mean * mean;
    if (n >= kMostWidths || variance / n <= std::pow(kWidthError * mean, 2)) return mean;
  }
}

Forecast ForecastWidth(const Bounds& bounds, const std::optional<Box>& starts, double wanted) {
  const Premises& premises = bounds.premises();
  const Space& space = premises.space();
  const auto* value_slopes = std::get_if<ValueSlopes>(&premises.declared().slopes);
  Forecast forecast{.width = MeanWidth(bounds, starts)};
  if (value_slopes != nullptr) AddThesisForecasts(premises, *value_slopes, wanted, forecast);
  const double floor = bounds.NoiseWidth();
  if (forecast.width <= wanted) {
    forecast.more = 0;
  } else if (const double points = PointCount(space, premises.box(), AllAxes(space));
             wanted > floor && std::isfinite(points)) {
    forecast.more = std::max(0.0, points - bounds.samples());
  } else if (wanted > floor && bounds.samples() > 0 &&
             forecast.width < 0.99 * premises.value().width()) {
    // width - floor ∝ n^(-1/D). For V*, cells keep few actions each, so those axes do not count.
    const bool states_only = starts && value_slopes == nullptr;
    const int d = std::max(1, SmoothAxes(space, states_only ? StateAxes(space) : AllAxes(space)));
    const double growth = std::pow((forecast.width - floor) / (wanted - floor), d);
    if (std::isfinite(growth)) forecast.more = std::ceil(bounds.samples() * (growth - 1));
  }
  return forecast;
}

}  // namespace qbound
