#include "server/bounds/value_slopes/action_cover.h"

namespace qbound {
namespace {

// Cuts along continuous axes, for one state. Discrete actions are always told apart.
constexpr int kMostCuts = 192;
// What a ridge may add to the distance from the pyramids that form it.
constexpr double kRidgeShare = 0.05;

}  // namespace

ActionCover::ActionCover(const Envelope& envelope, const Samples& samples, double cap)
    : envelope_(envelope),
      samples_(samples),
      space_(envelope.tree.space()),
      cap_(cap),
      actions_(space_.actions()) {
  for (int a = 0; a < actions_; ++a) {
    weights_[a] = envelope.tree.weights()[space_.states + a];
    wraps_ |= space_.axes[space_.states + a].periodic();
  }
}

void ActionCover::Start(const Point& state, const Box& limits, std::span<const Link> hints,
                        int effort) {
  effort_ = effort;
  state_ = state;
  cuts_left_ = kMostCuts;
  slices_.clear();
  pieces_.clear();
  for (const Link& hint : hints) AddSlice(hint.sample);
  ActionBox box{};
  std::copy_n(limits.begin() + space_.states, space_.actions(), box.begin());
  Push(box);
}

int ActionCover::AddSlice(int sample) {
  const double* from = samples_.from(sample);
  const double distance = envelope_.tree.Distance(from, state_.data(), StateAxes(space_));
  Slice slice{sample, distance, envelope_.heights[sample].hi + distance, {}};
  std::copy_n(from + space_.states, space_.actions(), slice.apex.begin());
  slices_.push_back(slice);
  return static_cast<int>(slices_.size()) - 1;
}

// The point of `span` that is farthest from `apex`.
double ActionCover::Farthest(int action, double apex, Interval span) const {
  const int i = space_.states + action;
  if (const Axis& axis = space_.axes[i]; axis.periodic()) {
    const double opposite =
        apex + std::copysign(axis.range.width() / 2, axis.range.middle() - apex);
    if (span.Contains(opposite)) return opposite;
  }
  const PyramidTree& tree = envelope_.tree;
  return tree.Gap(i, apex, span.lo) > tree.Gap(i, apex, span.hi) ? span.lo : span.hi;
}

// The largest distance from the slice's apex to an action of `box`.
inline double ActionCover::Reach(const Slice& slice, const ActionBox& box) const {
  double reach = 0;
  for (int a = 0; a < actions_; ++a) {
    const double apex = slice.apex[a];
    reach += weights_[a] *
             (wraps_ ? envelope_.tree.Gap(space_.states + a, apex, Farthest(a, apex, box[a]))
                     : std::max(apex - box[a].lo, box[a].hi - apex));
  }
  return reach;
}

Point ActionCover::Peak(const Piece& piece) const {
  Point peak = state_;
  for (int a = 0; a < space_.actions(); ++a) {
    const int i = space_.states + a;
    const double middle = piece.box[a].middle();
    peak[i] = piece.slice != PyramidTree::kNone
                  ? Farthest(a, slices_[piece.slice].apex[a], piece.box[a])
                  : (space_.axes[i].discrete() ? std::floor(middle) : middle);
  }
  return peak;
}

void ActionCover::Push(const ActionBox& box) {
  Piece piece{.box = box, .bound = cap_};
  for (int s = 0; s < std::ssize(slices_); ++s) {
    const double bound = slices_[s].height + Reach(slices_[s], box);
    piece.slice = bound < piece.bound ? s : piece.slice;
    piece.bound = std::min(piece.bound, bound);
  }
  pieces_.push_back(piece);
  std::push_heap(pieces_.begin(), pieces_.end());
}

// The lowest pyramid at `peak`, if it is below `ceiling`; `ceiling` becomes its value. Unless
// `thorough`, any known slice that is below will do, which saves a search.
int ActionCover::Cutter(const Point& peak, double& ceiling, bool thorough) {
  int cutter = PyramidTree::kNone;
  for (int s = 0; s < std::ssize(slices_); ++s) {
    double value = slices_[s].height;
    for (int a = 0; a < actions_; ++a) {
      const int i = space_.states + a;
      value += weights_[a] * envelope_.tree.Gap(i, slices_[s].apex[a], peak[i]);
    }
    cutter = value < ceiling ? s : cutter;
    ceiling = std::min(ceiling, value);
  }
  if (cutter != PyramidTree::kNone && !thorough) return cutter;
  const PyramidTree::Found found =
      envelope_.tree.Lowest(peak, {.ceiling = ceiling - envelope_.blur, .effort = effort_});
  if (found.id == PyramidTree::kNone) return cutter;
  ceiling = found.value;
  return AddSlice(found.id);
}

void ActionCover::Refine(double tolerance) {
  // Over several axes two pyramids meet in a slanted ridge, which boxes never cover exactly. So
  // there the aim is to come near a value that the envelope is known to reach.
  for (double reached = -kInfinity; cuts_left_ > 0;) {
    const Piece piece = pieces_.front();
    const bool ridged = ExtendedAxes(piece) > 1;
    if (ridged && piece.slice != PyramidTree::kNone) {
      const double rise = piece.bound - envelope_.heights[slices_[piece.slice].sample].hi;
      if (piece.bound - reached <= kRidgeShare * rise) return;
    }
    const Point at = Peak(piece);
    double value = piece.bound - tolerance;
    const int cutter = Cutter(at, value, ridged);
    if (cutter == PyramidTree::kNone) return;
    if (ridged) reached = std::max(reached, value);
    std::pop_heap(pieces_.begin(), pieces_.end());
    pieces_.pop_back();
    if (slices_[cutter].height + Reach(slices_[cutter], piece.box) < piece.bound) {
      Push(piece.box);
    } else {
      Divide(piece, at, slices_[cutter]);
    }
  }
}

void ActionCover::Divide(const Piece& piece, const Point& peak, const Slice& cutter) {
  Box box{};
  std::ranges::copy(piece.box, box.begin() + space_.states);
  const Point& weights = envelope_.tree.weights();
  const int i = LongestAxis(box, weights, ActionAxes(space_));
  if (i < 0) {  // a single action, at which the cutter won by rounding alone
    cuts_left_ = 0;
    Push(piece.box);
    return;
  }
  const Axis& axis = space_.axes[i];
  const int a = i - space_.states;
  double cut = Cut(axis, box[i]);
  if (!axis.discrete()) --cuts_left_;

  // With one axis left, cut where the two pyramids meet, which makes the cover exact:
  // h + L |t - apex| = h' + L |apex' - t|.
  if (piece.slice != PyramidTree::kNone && ExtendedAxes(piece) == 1) {
    const Slice& own = slices_[piece.slice];
    const double own_apex = peak[i] - axis.Difference(peak[i], own.apex[a]);
    const double other_apex = peak[i] - axis.Difference(peak[i], cutter.apex[a]);
    const double lead = (cutter.height - own.height) / weights[i];
    const double meet = (own_apex + other_apex + (peak[i] > own_apex ? lead : -lead)) / 2;
    if (box[i].lo < meet && meet < box[i].hi) cut = meet;
  }
  for (int half = 0; half < 2; ++half) {
    ActionBox part = piece.box;
    part[a] = Half(axis, box[i], cut, half);
    Push(part);
  }
}

bool ActionCover::Next() {
  if (pieces_.size() == 1) return false;
  std::pop_heap(pieces_.begin(), pieces_.end());
  pieces_.pop_back();
  return true;
}

bool ActionCover::Links(std::vector<Link>& links) {
  lengths_.assign(slices_.size(), -1);
  bool covered = true;
  for (const Piece& piece : pieces_) {
    covered &= piece.slice != PyramidTree::kNone;
    if (piece.slice == PyramidTree::kNone) continue;
    const Slice& slice = slices_[piece.slice];
    lengths_[piece.slice] =
        std::max(lengths_[piece.slice], slice.state_distance + Reach(slice, piece.box));
  }
  links.clear();
  links.reserve(lengths_.size() - std::ranges::count(lengths_, -1));
  for (size_t s = 0; s < slices_.size(); ++s) {
    if (lengths_[s] >= 0) links.push_back(envelope_.LinkTo(slices_[s].sample, lengths_[s]));
  }
  return covered;
}

}  // namespace qbound
