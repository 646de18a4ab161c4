#include "server/bounds/value_slopes/value_prover.h"

#include <bit>

#include "server/bounds/value_slopes/value_bounds.h"

namespace qbound {
namespace {

// A leaf with its samples and their links.
constexpr size_t kBytesAPyramidLeaf = PyramidTree::kLeafSize * 512;

}  // namespace

ValueProver::ValueProver(const Declaration& declaration, size_t memory_budget)
    : Prover(declaration, memory_budget),
      one_pass_(std::get<ValueSlopes>(declaration.slopes).approximator.one_pass),
      envelope_(*premises_),
      network_(*premises_, samples_, envelope_),
      cover_(envelope_, samples_, premises_->value().hi),
      holes_(std::make_shared<HoleFinder>(premises_->space(), envelope_.tree.weights())) {}

std::shared_ptr<const Bounds> ValueProver::Publish() const {
  return std::make_shared<ValueBounds>(premises_, samples_, envelope_, holes_);
}

size_t ValueProver::tree_bytes() const {
  return envelope_.tree.bytes() + envelope_.heights.bytes() + network_.bytes() + audience_.bytes();
}

void ValueProver::Absorb(const Transition& step) {
  int depth = 0;
  const auto may_halve = [&](int at) { return MayRefine(depth = at, kBytesAPyramidLeaf); };
  if (envelope_.tree.Insert(step.from, may_halve)) {
    const int sample = Keep(step);
    Track(step, premises_->value());
    NoteArrival(depth);
    if (one_pass_ && std::has_single_bit(static_cast<unsigned>(sample))) envelope_.tree.FitFloors();
    Revisit(sample);
    return;
  }
  // With no room to keep it, it can still refute.
  const Network::Node node = network_.Visitor(step, cover_);
  Check(step, Intersection(network_.Apply(node), premises_->value()), node);
}

// Algorithm 1 as the thesis has it: one backup, when the transition arrives.
void ValueProver::Revisit(int sample) {
  if (one_pass_) Visit(sample);
}

void ValueProver::Track(const Transition& step, Interval bound) {
  network_.Append(PayoffOf(*premises_, envelope_, step), bound);
  envelope_.heights.Append(bound);
  audience_.Append();
  queued_.push_back(false);
  RenewEffort();
}

// Lets searches and queries see the sample's bound, if it has moved enough, and returns the share
// of its width that it gained. Nothing may be published before that bound is checked.
double ValueProver::Post(int sample) {
  for (const Side side : {kUpper, kLower}) {
    audience_.Watch(sample, side, network_.Decider(sample, side));
  }
  const Interval shown = envelope_.heights[sample];
  const Interval bound = network_.bound(sample);
  if (shown.width() - bound.width() <= premises_->Tolerance(shown)) return 0;
  envelope_.heights.Edit(sample) = bound;
  envelope_.tree.Tighten(sample, bound);
  return 1 - bound.width() / shown.width();
}

// A sample whose pyramids cross this one's. By the triangle inequality, pyramids that cross
// anywhere do so at an apex.
int ValueProver::Crossing(const Point& apex, Interval bound) const {
  const auto crossing = [&](Side side, double ceiling) {
    return envelope_.tree
        .Lowest(apex, {.side = side, .ceiling = ceiling - envelope_.blur, .effort = 4096})
        .id;
  };
  const int other = crossing(kUpper, bound.lo);
  return other != PyramidTree::kNone ? other : crossing(kLower, -bound.hi);
}

void ValueProver::Check(const Transition& step, Interval bound, const Network::Node& node) {
  const int other = bound.empty() ? PyramidTree::kNone : Crossing(step.from, bound);
  if (!bound.empty() && other == PyramidTree::kNone) return;
  std::vector<int> involved;
  if (other != PyramidTree::kNone) involved.push_back(other);
  network_.Trace(node, involved, 64 * size_t{kEvidence});
  Refute(bound.empty() ? EmptyBound(step, bound) : CrossedBounds(step, samples_.position(other)),
         involved);
}

void ValueProver::Check(int sample) {
  Check(samples_.Get(sample), network_.bound(sample), network_.node(sample));
}

// The tree follows from the order of the samples, and the links are searched for again.
void ValueProver::SaveTree(ArchiveWriter& archive) const {
  for (int sample = 0; sample < samples_.size(); ++sample) {
    archive.Write(envelope_.heights[sample].lo);
    archive.Write(envelope_.heights[sample].hi);
  }
  archive.Write<uint8_t>(rounds_ || waiting() > 0 ? 1 : 0);
}

bool ValueProver::LoadTree(ArchiveReader& archive) {
  for (int sample = 0; sample < samples_.size(); ++sample) {
    const Transition step = samples_.Get(sample);
    const Interval bound{archive.Read<double>(), archive.Read<double>()};
    if (!premises_->value().Contains(bound.lo) || !premises_->value().Contains(bound.hi) ||
        !envelope_.tree.Insert(step.from, [](int) { return true; })) {
      return false;
    }
    Track(step, bound);
    if (bound != premises_->value()) envelope_.tree.Tighten(sample, bound);
  }
  envelope_.tree.FitFloors();
  attended_ = samples_.size();
  linked_ = false;
  if (archive.Read<uint8_t>() != 0 && attended_ > 0) Enqueue(attended_ - 1);
  return true;
}

}  // namespace qbound
