#include "server/estimate/vertices/lattice.h"

#include "server/estimate/frame.h"

namespace qbound {

Lattice::Lattice(Space space, const FixedMesh& mesh)
    : space_(std::move(space)), mesh_(mesh), frame_{.states = space_.states} {
  frame_.settings.interpolation = mesh.interpolation;
  frame_.rulers.resize(space_.states);
  for (const Axis& axis : space_.axes) frame_.axes.push_back(UnitAxis(axis, axis.range));
  for (int i = space_.size() - 1; i >= 0; --i) {
    if (i < space_.states) {
      frame_.rulers[i] = {.first_knot = static_cast<int32_t>(frame_.knots.size()),
                          .cells = Cells(i),
                          .vertices = mesh.vertices[i],
                          .stride = static_cast<int32_t>(pairs_ / actions_)};
      for (int k = 0; k <= Cells(i); ++k) frame_.knots.push_back(2.0 * k / Cells(i) - 1);
    } else {
      actions_ *= frame_.settings.levels[i - space_.states] = mesh.vertices[i];
    }
    pairs_ *= mesh.vertices[i];
  }
}

double Lattice::Coordinate(int axis, int knot) const {
  const Interval range = space_.axes[axis].range;
  if (space_.axes[axis].discrete()) return knot;
  return std::lerp(range.lo, range.hi, static_cast<double>(knot) / Cells(axis));
}

Point Lattice::PointOf(uint64_t pair) const {
  Point point{};
  for (int i = space_.size() - 1; i >= 0; --i) {
    point[i] = Coordinate(i, static_cast<int>(pair % mesh_.vertices[i]));
    pair /= mesh_.vertices[i];
  }
  return point;
}

std::optional<uint64_t> Lattice::PairOf(const Point& point) const {
  uint64_t pair = 0;
  for (int i = 0; i < space_.size(); ++i) {
    const Axis& axis = space_.axes[i];
    const double share = QbClamp((point[i] - axis.range.lo) / axis.range.width(), 0, 1);
    const int knot = static_cast<int>(std::lround(share * Cells(i)));
    if (mesh_.learner != FixedMesh::Learner::kNearestQLearning &&
        std::abs(point[i] - Coordinate(i, knot)) > axis.Rounding() + axis.sensor_noise) {
      return std::nullopt;
    }
    pair = pair * mesh_.vertices[i] + knot % mesh_.vertices[i];
  }
  return pair;
}

void Lattice::Spread(const Point& state, absl::FunctionRef<void(int, double)> visit) const {
  Unit units{};
  for (int i = 0; i < space_.states; ++i) units[i] = QbToUnit(&frame_.axes[i], state[i]);
  const QbMesh mesh{space_.states, frame_.rulers.data(), frame_.knots.data()};
  const auto forward = [](void* to, int32_t vertex, double weight) {
    (*static_cast<decltype(visit)*>(to))(vertex, weight);
  };
  QbSpread(&mesh, mesh_.interpolation, units.data(), forward, &visit);
}

std::shared_ptr<const Estimate> Lattice::Freeze(std::vector<QbEntry> entries, double unknown_value,
                                                std::string problem) const {
  if (entries.empty()) return std::make_shared<Estimate>(space_, std::move(problem));
  const auto [least, most] = std::ranges::minmax(entries, {}, &QbEntry::value);
  Draft draft = frame_;
  draft.entries = std::move(entries);
  draft.settings.unknown_value = unknown_value;
  std::vector<uint8_t> image = draft.Pack();
  draft.settings.unknown_value = most.value + Interval{least.value, most.value}.magnitude() + 1;
  return Estimate::Open(space_, std::move(image), draft.Pack(), std::move(problem));
}

}  // namespace qbound
