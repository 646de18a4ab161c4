#include "server/estimate/estimate.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/incentive.h"
#include "server/estimate/mesh.h"
#include "server/estimate/parameters.h"
#include "server/estimate/random.h"
#include "server/estimate/regulator.h"
#include "server/frozen/image.h"

namespace qbound {
namespace {

static_assert(kMaxStateAxes == kQbMaxStates && kMaxActionAxes == kQbMaxActions);

// Without these the action would be a function of the state, and its effect could not be told.
constexpr double kRandomShare = 0.125;  // of exploring actions
constexpr double kDither = 0.05;        // on the others, as a share of the range

constexpr int kForesight = 20;  // periods for which an exploring action must keep to the envelope

double RandomCoordinate(const Axis& axis, Interval range, SplitMix& random) {
  const double share = random.Uniform();
  return range.Clamp(axis.discrete() ? range.lo + std::floor(share * (range.width() + 1))
                                     : std::lerp(range.lo, range.hi, share));
}

// The least share of its range that a box leaves to an action axis.
double Freedom(const Space& space, const Box& box) {
  double least = 1;
  for (int i = space.states; i < space.size(); ++i) {
    const double whole = space.axes[i].range.width();
    if (whole > 0) least = std::min(least, box[i].width() / whole);
  }
  return least;
}

QbPath PathFrom(const QbModel& model, const Point& lifted) {
  QbPath path{.weight = 1};
  for (int i = 0; i < model.states + model.actions; ++i) {
    path.at[i] = QbToUnit(&model.axes[i], lifted[i]);
  }
  return path;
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
           policy.model.parameters == std::ssize(estimate->space_.parameters) &&
           policy.model.states == estimate->space_.states + policy.model.parameters &&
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
  std::string text(problem.begin(), problem.end());
  if (image.empty()) return std::make_shared<Estimate>(std::move(space), std::move(text));
  return Open(std::move(space), std::move(image), std::move(explorer_image), std::move(text));
}

Point Estimate::Act(const QbPolicy& policy, const Point& state, const ActionLimits& limits) const {
  const std::pair context(&space_, &limits);
  QbLimits frozen_limits{.context = &context};
  for (int a = 0; a < space_.actions(); ++a) {
    frozen_limits.lo[a] = limits.box[space_.states + a].lo;
    frozen_limits.hi[a] = limits.box[space_.states + a].hi;
  }
  if (limits.allowed) {
    frozen_limits.allowed = [](const void* given, const double* coordinates) -> int {
      Point point;
      std::copy_n(coordinates, point.size(), point.begin());
      const auto [space, action_limits] = *static_cast<decltype(context)*>(given);
      return action_limits->allowed(Lower(*space, point));
    };
  }
  Point point = Lift(space_, state);
  QbAct(&policy, &frozen_limits, point.data());
  return Lower(space_, point);
}

Point Estimate::Best(const Point& state, const ActionLimits& limits) const {
  return empty() ? Explore(state, limits, 0) : Act(policy_, state, limits);
}

// Whether the model expects that one of the two policies can keep to it after this action.
bool Estimate::StaysInEnvelope(const Point& state_and_action) const {
  const Point lifted = Lift(space_, state_and_action);
  return std::ranges::any_of(std::array{&policy_, &explorer_}, [&](const QbPolicy* policy) {
    QbPath path = PathFrom(policy->model, lifted);
    for (int k = 0; k < kForesight && path.weight > 0.5; ++k) {
      if (k > 0) QbActInUnits(policy, path.at);
      QbStep(&policy->model, 1, &path);
      if (!InEnvelope(space_, policy->model, path.at)) return false;
    }
    return true;
  });
}

Point Estimate::Explore(const Point& state, const ActionLimits& limits,
                        uint64_t random_seed) const {
  const Point wish = Wander(state, limits, random_seed);
  const bool open = std::ranges::all_of(
      space_.axes, [](const Axis& axis) { return axis.envelope == kEverything; });
  if (open || policy_.values == nullptr || StaysInEnvelope(wish)) return wish;
  const ActionLimits careful{limits.box, [&](const Point& point) {
                               return (!limits.allowed || limits.allowed(point)) &&
                                      StaysInEnvelope(point);
                             }};
  const Point point = Act(policy_, state, careful);
  return careful.allowed(point) ? point : Act(policy_, state, limits);
}

Point Estimate::Wander(const Point& state, const ActionLimits& limits, uint64_t random_seed) const {
  SplitMix random(random_seed);
  // The explorer counts on the whole range to catch the plant again. With less, its steady push in
  // one direction would walk another controller off its set-point, where noise averages out.
  const bool cautious =
      limits.escorted && random.Uniform() > std::pow(Freedom(space_, limits.box), 3);
  if (empty() || random.Uniform() < (cautious ? 0.5 : kRandomShare)) {
    Point point = state;
    for (int attempt = 0; attempt < 32; ++attempt) {
      for (int i = space_.states; i < space_.size(); ++i) {
        point[i] = RandomCoordinate(space_.axes[i], limits.box[i], random);
      }
      if (!limits.allowed || limits.allowed(point)) return point;
    }
    if (empty()) return point;
  }
  const Point planned = Act(cautious ? policy_ : explorer_, state, limits);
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
  return empty() ? 0 : QbActionValue(&policy_, Lift(space_, state_and_action).data());
}

double Estimate::V(const Point& state) const {
  return empty() ? 0 : QbStateValue(&policy_, Lift(space_, state).data());
}

double Estimate::Coverage(const Point& state) const {
  return empty() ? 0 : QbCoverage(&policy_, Lift(space_, state).data());
}

std::optional<Prediction> Estimate::Predict(const Point& state_and_action, double periods) const {
  if (explorer_.values == nullptr) return std::nullopt;
  const QbModel& model = explorer_.model;
  QbPath path = PathFrom(model, Lift(space_, state_and_action));
  const double span = QbClamp(periods, 0, 1000);
  for (int k = 0; k < span; ++k) {
    const double share = std::min(span - k, 1.0);
    QbPath next = path;
    QbStep(&model, 1, &next);
    for (int i = 0; i < model.states; ++i) {
      const auto wrap = [&](double z) { return model.axes[i].periodic ? QbWrap(z) : z; };
      path.at[i] = wrap(path.at[i] + share * wrap(next.at[i] - path.at[i]));
    }
    path.reward = std::lerp(path.reward, next.reward, share);
    path.weight = std::lerp(path.weight, next.weight, share);
  }
  Prediction prediction{.reward = path.reward * explorer_.settings->reward_scale,
                        .ending = 1 - path.weight};
  for (int i = 0; i < space_.states; ++i) {
    prediction.next[i] = QbFromUnit(&model.axes[i], path.at[i]);
  }
  return prediction;
}

std::shared_ptr<const Estimate> Estimate::Shrink(size_t max_bytes) const {
  std::vector<uint8_t> image = image_;
  if (image.size() > max_bytes && policy_.values != nullptr) {
    Draft draft = Coarsen(Draft::Unpack(image), max_bytes);
    RefitRegulator(draft);
    image = draft.Pack();
  }
  return image.size() <= max_bytes ? Open(space_, image, image, problem_) : nullptr;
}

size_t Estimate::vertices() const {
  if (policy_.mesh.rulers == nullptr) return policy_.entry_count;
  return static_cast<size_t>(policy_.mesh.rulers[0].stride) * policy_.mesh.rulers[0].vertices;
}

}  // namespace qbound
