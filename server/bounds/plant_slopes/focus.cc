#include "server/bounds/plant_slopes/focus.h"

#include <queue>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "server/bounds/plant_slopes/placement.h"
#include "server/parallel/parallel.h"

namespace qbound {
namespace {

constexpr int kVisitsASuggestion = 3;
constexpr int kFewestVisits = 256;
constexpr double kLongestWalk = 0.99;
// How often a walker moves to the successor with the loosest bound, which is the one that counts
// now, rather than to any, which may count once that is refined.
constexpr double kAdversity = 0.75;
// What a sample for a half gains, against one that centres an anchor: it has half of the visits,
// saves a part of the loss at each, and leaves the cell's other options in need of samples.
constexpr double kHalfGain = 0.15;
// Halving the actions takes two samples.
constexpr double kActionGain = 0.5;
// A hash in a set that is at least 7/16 full, in each of two generations.
constexpr size_t kBytesAHash = 42;

// A box of inputs that wants a sample.
struct Target {
  Box inputs;
  Point action;
};

class Planner {
 public:
  Planner(const Encloser& encloser, const Samples& samples, const CellMap& map, uint64_t seed)
      : encloser_(encloser),
        samples_(samples),
        map_(map),
        space_(map.premises->space()),
        random_(seed) {}

  // Walks from a random start for a number of steps that is geometric in the discount.
  void Walk(const Box& starts, Side side, bool any_first_action) {
    std::bernoulli_distribution goes_on(std::min(map_.premises->discount(), kLongestWalk));
    const Point start = Draw(starts);
    int cell = map_.cells.LeafOf(start);
    int option = any_first_action ? map_.OptionAt(cell, start) : map_.cells[cell].data.best[side];
    for (Side view = any_first_action ? kUpper : side;; view = side) {
      const auto [entry, fresh] = stop_of_.try_emplace(2 * option + view, stops_.size());
      if (fresh) stops_.push_back(Survey(cell, option, view));
      Stop& stop = stops_[entry->second];
      ++stop.visits;
      ++visits_;
      if (stop.loosest == CellMap::kNone || !goes_on(random_)) return;
      cell = Next(stop);
      option = map_.cells[cell].data.best[side];
    }
  }

  int visits() const { return visits_; }

  // Turns the visits into targets.
  void Plan() {
    for (const Stop& stop : stops_) {
      const Box cell = map_.cells.BoxOf(stop.cell);
      const CellMap::Option& option = map_.options[stop.option];
      const Box inputs = map_.Inputs(cell, option);
      if (IsOwn(space_, samples_, option.anchor, inputs)) {
        WantHalves(stop.visits * kHalfGain * stop.state_loss,
                   {inputs, samples_.From(option.anchor)}, StateAxes(space_));
      } else {
        Want(stop.visits * stop.state_loss * Misplacement(option.anchor, inputs),
             {inputs, Ideal(space_, inputs)});
      }
      if (stop.action_loss <= 0) continue;
      const CellMap::Option& better = map_.options[stop.better];
      const Box others = map_.Inputs(cell, better);
      const double gain = stop.visits * kActionGain * stop.action_loss;
      if (IsOwn(space_, samples_, better.anchor, others)) {
        WantHalves(gain, {others, {}}, ActionAxes(space_));
      } else {
        Want(gain, {others, Ideal(space_, others)});
      }
    }
  }

  // The gain of the most promising target.
  double promise() const { return queue_.empty() ? 0 : queue_.top().first; }

  // The point of the most promising target, whose halves become targets in turn.
  std::optional<Point> Take() {
    while (!queue_.empty()) {
      const auto [gain, index] = queue_.top();
      queue_.pop();
      const Target target = targets_[index];
      const int axis = WantHalves(gain * kHalfGain, target, AllAxes(space_));
      if (axis >= 0 && space_.axes[axis].discrete()) continue;
      Point point = Centre(space_, target.inputs);
      std::copy_n(target.action.begin() + space_.states, space_.actions(),
                  point.begin() + space_.states);
      return point;
    }
    return std::nullopt;
  }

  Point Draw(const Box& box) {
    Point shares{};
    for (int i = 0; i < space_.size(); ++i) {
      shares[i] = static_cast<double>(random_() >> 11) * 0x1p-53;
    }
    return PointAt(space_, box, shares);
  }

 private:
  // An option as one policy's walkers meet it.
  struct Stop {
    int cell;
    int option;
    int visits = 0;
    int loosest = CellMap::kNone;  // the block that decides its bound
    double state_loss = 0;         // what the bound loses to the size of the cell,
    double action_loss = 0;        // and to the lack of samples in the option `better`
    int better = 0;
    std::array<Interval, kMaxStateAxes> successors{};
  };

  Stop Survey(int cell, int index, Side side) {
    const CellMap::Option& option = map_.options[index];
    Stop stop{.cell = cell, .option = index, .state_loss = map_.premises->value().width()};
    if (option.anchor == CellMap::kNone) return stop;
    Box inputs = map_.Inputs(map_.cells.BoxOf(cell), option);
    const auto back = [&] {
      const Outcome outcome = encloser_.Enclose(samples_, option.anchor, inputs);
      const CellMap::Backed backed = map_.Back(outcome, side);
      if (stop.loosest == CellMap::kNone) {
        stop.loosest = backed.witness;
        std::copy_n(outcome.successors.begin(), space_.states, stop.successors.begin());
      }
      return backed.bound;
    };
    const Box anchor = BoxAt(samples_.From(option.anchor));
    const double whole = side == kUpper ? back() : -kInfinity;
    std::copy_n(anchor.begin() + space_.states, space_.actions(), inputs.begin() + space_.states);
    const double one_action = back();
    const double nominal = Nominal(option.anchor, Centre(space_, inputs), side);
    stop.state_loss = std::max(0.0, one_action - nominal);
    stop.better = index;
    if (side == kUpper) {
      stop.action_loss = whole - one_action;
      return stop;
    }
    // The lower bound rests on one action. Look for a likely better one, in some of the options.
    for (int o = map_.cells[cell].data.first_option; o != CellMap::kNone;
         o = map_.options[o].next) {
      if (map_.options[o].anchor == CellMap::kNone || random_() % 3 != 0) continue;
      const Box others = map_.Inputs(inputs, map_.options[o]);
      Point trial = Ideal(space_, others);
      if (IsOwn(space_, samples_, map_.options[o].anchor, others)) {
        const Point any = Draw(others);
        std::copy(any.begin() + space_.states, any.end(), trial.begin() + space_.states);
      }
      // A random action is on average half as far from the anchor's as the best one.
      const double gain = 2 * (nominal - Nominal(map_.options[o].anchor, trial, side));
      if (gain > stop.action_loss) {
        stop.action_loss = gain;
        stop.better = o;
      }
    }
    return stop;
  }

  // The bound that a sample at `point` would probably give there.
  double Nominal(int anchor, const Point& point, Side side) const {
    Outcome outcome = encloser_.Enclose(samples_, anchor, BoxAt(point));
    for (Interval& span : outcome.successors) span = {span.middle(), span.middle()};
    outcome.reward = {outcome.reward.middle(), outcome.reward.middle()};
    return map_.Back(outcome, side).bound;
  }

  int Next(const Stop& stop) {
    const bool adverse = std::bernoulli_distribution(kAdversity)(random_);
    if (adverse && map_.cells[stop.loosest].leaf()) return stop.loosest;
    Box successors{};
    std::ranges::copy(stop.successors, successors.begin());
    return map_.cells.LeafOf(Draw(adverse ? map_.cells.BoxOf(stop.loosest) : successors));
  }

  // The share of an enclosure that is due to its anchor being off the centre.
  double Misplacement(int anchor, const Box& inputs) const {
    if (anchor == CellMap::kNone) return 1;
    double off = 0;
    double size = 0;
    for (int i = 0; i < space_.states; ++i) {
      off += encloser_.sensitivity()[i] * std::abs(samples_.from(anchor)[i] - inputs[i].middle());
      size += encloser_.sensitivity()[i] * inputs[i].width() / 2;
    }
    return off > 0 ? off / (off + size) : 0;
  }

  void Want(double gain, const Target& target) {
    // Even where no loss shows, larger boxes go first.
    queue_.emplace(std::max(gain, 1e-9 * map_.premises->value().width() / (1 + targets_.size())),
                   targets_.size());
    targets_.push_back(target);
  }

  // Returns the axis that was halved, or -1.
  int WantHalves(double gain, const Target& whole, Axes axes) {
    const int axis = NextAxis(space_, whole.inputs, encloser_.sensitivity(), axes);
    if (axis < 0) return axis;
    const Interval span = whole.inputs[axis];
    for (int half = 0; half < 2; ++half) {
      Target part = whole;
      part.inputs[axis] = Half(space_.axes[axis], span, Cut(space_.axes[axis], span), half);
      if (axis >= space_.states) part.action = Ideal(space_, part.inputs);
      Want(gain, part);
    }
    return axis;
  }

  const Encloser& encloser_;
  const Samples& samples_;
  const CellMap& map_;
  const Space& space_;
  std::mt19937_64 random_;
  absl::flat_hash_map<int, int> stop_of_;  // by option and side
  std::vector<Stop> stops_;
  int visits_ = 0;
  std::vector<Target> targets_;
  std::priority_queue<std::pair<double, size_t>> queue_;
};

// True if the point was free.
bool Lease(const Point& point, Leases& leases) {
  const uint64_t hash = absl::HashOf(point);
  return !leases.generations[1].contains(hash) && leases.generations[0].insert(hash).second;
}

// The newer generation holds what was lent in the first kSuggestionLease after the last turn.
void AgeLeases(Leases& leases, const Lending& lending) {
  auto& [newer, older] = leases.generations;
  const size_t room = lending.max_bytes / kBytesAHash;
  const auto age = lending.now - leases.turned;
  if (age < kSuggestionLease && newer.size() <= room) return;
  const bool all_over = age >= 2 * kSuggestionLease;
  older = {newer.begin(), std::next(newer.begin(), all_over ? 0 : std::min(room, newer.size()))};
  decltype(leases.generations)::value_type().swap(newer);
  leases.turned =
      all_over || age < kSuggestionLease ? lending.now : leases.turned + kSuggestionLease;
}

}  // namespace

std::vector<Point> Focus(const Encloser& encloser, const Samples& samples, const CellMap& map,
                         int count, const std::optional<Box>& starts, Leases& leases,
                         const Lending& lending) {
  const std::lock_guard lock(leases.mutex);
  AgeLeases(leases, lending);
  const Box from = starts.value_or(map.premises->box());
  // One for each side, as their walkers seldom meet.
  std::array planners{Planner(encloser, samples, map, leases.random()),
                      Planner(encloser, samples, map, leases.random())};
  ParallelFor(2, 1, [&](int side, int) {
    Planner& planner = planners[side];
    while (2 * planner.visits() < kFewestVisits + kVisitsASuggestion * count) {
      planner.Walk(from, static_cast<Side>(side), !starts);
    }
    planner.Plan();
  });
  std::vector<Point> points;
  while (std::ssize(points) < count) {
    Planner& planner = *std::ranges::max_element(planners, {}, &Planner::promise);
    const std::optional<Point> point = planner.Take();
    // A small discrete plant runs out of new points.
    if (!point || Lease(*point, leases)) points.push_back(point ? *point : planner.Draw(from));
  }
  AgeLeases(leases, lending);
  return points;
}

}  // namespace qbound
