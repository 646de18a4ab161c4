#include "server/estimate/estimate.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/random.h"
#include "server/frozen/image.h"

namespace qbound {
namespace {

static_assert(kMaxStateAxes == kQbMaxStates && kMaxActionAxes == kQbMaxActions);

// Without these the action would be a function of the state, and its effect could not be told.
constexpr double kRandomShare = 0.125;  // of exploring actions
constexpr double kDither = 0.05;        // on the others, as a share of the range

double RandomCoordinate(const Axis& axis, Interval range, SplitMix& random) {
  const double share = random.Uniform();
  return range.Clamp(axis.discrete() ? range.lo + std::floor(share * (range.width() + 1))
                                     : std::lerp(range.lo, range.hi, share));
}

}  // namespace

std::shared_ptr<const Estimate> Estimate::Open(Space space, std::vector<uint8_t> image,
                                               std::vector<uint8_t> explorer_image,
                                               std::string problem) {
  auto estimate = std::make_shared<Estimate>(std::move(space));
  estimate->image_ = std::move(image);
  estimate->explorer_image_ = std::move(explorer_image);
  estimate->problem_ = std::move(problem);
  const auto open = [&](const std::vector<uint8_t>& bytes, QbPolicy& policy) {
    return QbOpen(bytes.data(), bytes.size(), &policy) != 0 &&
           policy.model.states == estimate->space_.states &&
           policy.model.actions == estimate->space_.actions();
  };
  const bool sound = open(estimate->image_, estimate->policy_) &&
                     open(estimate->explorer_image_, estimate->explorer_);
  return sound ? estimate : nullptr;
}

void Estimate::Save(ArchiveWriter& archive) const {
  archive.Write(image_);
  archive.Write(explorer_image_);
  archive.Write(std::vector<char>(problem_.begin(), problem_.end()));
}

std::shared_ptr<const Estimate> Estimate::Load(Space space, ArchiveReader& archive) {
  auto image = archive.ReadVector<uint8_t>();
  auto explorer_image = archive.ReadVector<uint8_t>();
  const auto problem = archive.ReadVector<char>();
  if (!archive.ok()) return nullptr;
  if (image.empty()) return std::make_shared<Estimate>(std::move(space));
  return Open(std::move(space), std::move(image), std::move(explorer_image),
              {problem.begin(), problem.end()});
}

Point Estimate::Act(const QbPolicy& policy, const Point& state, const ActionLimits& limits) const {
  QbLimits frozen_limits{.context = &limits};
  for (int a = 0; a < space_.actions(); ++a) {
    frozen_limits.lo[a] = limits.box[space_.states + a].lo;
    frozen_limits.hi[a] = limits.box[space_.states + a].hi;
  }
  if (limits.allowed) {
    frozen_limits.allowed = [](const void* context, const double* coordinates) -> int {
      Point point;
      std::copy_n(coordinates, point.size(), point.begin());
      return static_cast<const ActionLimits*>(context)->allowed(point);
    };
  }
  Point point = state;
  QbAct(&policy, &frozen_limits, point.data());
  return point;
}

Point Estimate::Best(const Point& state, const ActionLimits& limits) const {
  return empty() ? Explore(state, limits, 0) : Act(policy_, state, limits);
}

Point Estimate::Explore(const Point& state, const ActionLimits& limits,
                        uint64_t random_seed) const {
  SplitMix random(random_seed);
  if (empty() || random.Uniform() < kRandomShare) {
    Point point = state;
    for (int attempt = 0; attempt < 32; ++attempt) {
      for (int i = space_.states; i < space_.size(); ++i) {
        point[i] = RandomCoordinate(space_.axes[i], limits.box[i], random);
      }
      if (!limits.allowed || limits.allowed(point)) return point;
    }
    if (empty()) return point;
  }
  const Point planned = Act(explorer_, state, limits);
  Point dithered = planned;
  for (int i = space_.states; i < space_.size(); ++i) {
    if (space_.axes[i].discrete()) continue;
    const Interval range = limits.box[i];
    const double reach = kDither * range.hi - kDither * range.lo;
    dithered[i] = range.Clamp(planned[i] + reach * random.Signed());
  }
  return !limits.allowed || limits.allowed(dithered) ? dithered : planned;
}

double Estimate::Q(const Point& state_and_action) const {
  return empty() ? 0 : QbActionValue(&policy_, state_and_action.data());
}

double Estimate::V(const Point& state) const {
  return empty() ? 0 : QbStateValue(&policy_, state.data());
}

double Estimate::Coverage(const Point& state) const {
  return empty() ? 0 : QbCoverage(&policy_, state.data());
}

size_t Estimate::vertices() const {
  if (policy_.values == nullptr) return policy_.entry_count;
  return static_cast<size_t>(policy_.mesh.rulers[0].stride) * policy_.mesh.rulers[0].vertices;
}

}  // namespace qbound
