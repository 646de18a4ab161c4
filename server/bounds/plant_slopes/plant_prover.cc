#include "server/bounds/plant_slopes/plant_prover.h"

#include <bit>

#include "server/bounds/plant_slopes/placement.h"
#include "server/bounds/plant_slopes/plant_bounds.h"

namespace qbound {
namespace {

// With its anchor and its share of a cell.
constexpr size_t kBytesAnOption = 256;
constexpr int kDeepestCell = 96;
// A sample this close to the anchor, as a share of the option's size, adds nothing.
constexpr double kNearDuplicate = 1.0 / 1024;
// Each of the first samples is compared with all before it; later ones with a few, besides the
// anchors of their cell.
constexpr int kComparedWithAll = 2048;
constexpr int kComparedWithRecent = 2;
constexpr double kNearAFace = 0.25;  // of the cell

}  // namespace

PlantProver::PlantProver(const Declaration& declaration, size_t memory_budget)
    : Prover(declaration, memory_budget),
      encloser_(*premises_),
      map_(*premises_),
      sweeper_(encloser_, samples_, map_),
      leases_(std::make_shared<Leases>()),
      action_halves_(1) {}

std::shared_ptr<const Bounds> PlantProver::Publish() const {
  return std::make_shared<PlantBounds>(premises_, encloser_, samples_, map_, leases_);
}

// Returns the number of options in the cell.
int PlantProver::CheckAgainstOthers(const Transition& step, const Place& cell) {
  const Space& space = premises_->space();
  const auto check = [&](int sample) {
    if (conflict_ || sample == CellMap::kNone) return;
    for (int i = 0; i < space.size(); ++i) {
      if (space.axes[i].discrete() && samples_.from(sample)[i] != step.from[i]) return;
    }
    conflict_ = encloser_.Check(samples_, sample, step);
  };
  int options = 0;
  for (int o = map_.cells[cell.block].data.first_option; o != CellMap::kNone;
       o = map_.options[o].next) {
    check(map_.options[o].anchor);
    ++options;
  }
  // The nearest sample may lie just across a face of the cell.
  for (int i = 0; i < space.states; ++i) {
    const Interval span = cell.box[i];
    const Interval inner = span.Widened(-kNearAFace * span.width());
    if (space.axes[i].discrete() || inner.Contains(step.from[i])) continue;
    Point across = step.from;
    across[i] = space.axes[i].Encode(step.from[i] < inner.lo ? span.lo - 1e-3 * span.width()
                                                             : span.hi + 1e-3 * span.width());
    check(map_.options[map_.OptionAt(map_.cells.LeafOf(across), across)].anchor);
  }
  const int kept = samples_.size();
  const int recent = step.position < kComparedWithAll ? kept : std::min(kept, kComparedWithRecent);
  for (int sample = kept - recent; sample < kept; ++sample) check(sample);
  if (kept > 0) check(static_cast<int>(EvenShares(step.position)[0] * kept));
  return options;
}

// The axis along which to part `input` from the option's own anchor, or -1 if it adds nothing.
int PlantProver::PartingAxis(int anchor, const Point& input, const Box& inputs,
                             bool actions_too) const {
  const Space& space = premises_->space();
  const Point& sensitivity = encloser_.sensitivity();
  int parting = -1;
  double longest = 0;
  for (const Axes axes : {StateAxes(space), ActionAxes(space)}) {
    const int axis = NextAxis(space, inputs, sensitivity, axes);
    if (axis < 0 || (axis >= space.states && !actions_too)) continue;
    double apart = 0;
    for (int i = axes.first; i < axes.end; ++i) {
      apart += sensitivity[i] * std::abs(samples_.from(anchor)[i] - input[i]);
    }
    const double length = sensitivity[axis] * inputs[axis].width();
    if (apart > kNearDuplicate * length && length > longest) {
      parting = axis;
      longest = length;
    }
  }
  return parting;
}

void PlantProver::Absorb(const Transition& step) {
  const Space& space = premises_->space();
  Place cell = map_.cells.Find(step.from);
  int options = CheckAgainstOthers(step, cell);
  while (!conflict_) {
    // As if cells and options were one tree.
    const int depth =
        cell.depth + static_cast<int>(std::bit_width(static_cast<unsigned>(options))) - 1;
    const int option = map_.OptionAt(cell.block, step.from);
    const int anchor = map_.options[option].anchor;
    const Box inputs = map_.Inputs(cell.box, map_.options[option]);
    int axis = NextAxis(space, inputs, encloser_.sensitivity(), AllAxes(space));
    if (axis < 0 || !space.axes[axis].discrete()) {
      if (!IsOwn(space, samples_, anchor, inputs)) {
        if (!MayRefine(depth - 2, kBytesAnOption)) return;
        map_.options.Edit(option).anchor = Keep(step);
        sweeper_.Reconsider(option);
        sweeper_.Welcome(cell.block);
        return;
      }
      axis = PartingAxis(anchor, step.from, inputs, map_.MayHalveOptions(options));
    }
    if (axis < 0 || cell.depth >= kDeepestCell || !MayRefine(depth, kBytesAnOption)) return;
    if (axis >= space.states) {
      HalveOption(option, axis);
      ++options;
    } else {
      HalveCell(cell, axis);
      map_.cells.Enter(cell, map_.cells[cell.block].HalfOf(step.from));
    }
  }
}

// Both halves keep the anchors, which are now off their centres, until better ones come.
void PlantProver::HalveCell(const Place& cell, int axis) {
  const int second = map_.cells.Halve(cell, axis) + 1;
  CellMap::Cell copy = map_.cells[second].data;
  const int first_copy = map_.options.size();
  for (int o = copy.first_option; o != CellMap::kNone; o = map_.options[o].next) {
    CellMap::Option option = map_.options[o];
    if (option.next != CellMap::kNone) option.next = map_.options.size() + 1;
    const int twin = map_.options.Append(option);
    std::ranges::replace(copy.best, o, twin);
    sweeper_.Inherit(o);
  }
  copy.first_option = first_copy;
  map_.cells.Edit(second) = copy;
}

int PlantProver::ActionHalves(int actions, int axis) {
  if (action_halves_[actions] != 0) return action_halves_[actions];
  const Space& space = premises_->space();
  const int a = axis - space.states;
  action_halves_[actions] = map_.action_boxes.size();
  for (int half = 0; half < 2; ++half) {
    Interval* box = &map_.action_boxes.Edit(map_.action_boxes.Append());
    std::copy_n(&map_.action_boxes[actions], space.actions(), box);
    box[a] = Half(space.axes[axis], box[a], Cut(space.axes[axis], box[a]), half);
    action_halves_.push_back(0);
  }
  return action_halves_[actions];
}

void PlantProver::HalveOption(int option, int axis) {
  const CellMap::Option whole = map_.options[option];
  const int halves = ActionHalves(whole.actions, axis);
  const int twin = map_.options.Append({halves + 1, whole.anchor, whole.next});
  map_.options.Edit(option) = {halves, whole.anchor, twin};
  sweeper_.Inherit(option);
}

bool PlantProver::Replay() {
  const bool more = sweeper_.Sweep();
  if (const std::optional<int> cell = sweeper_.crossed()) {
    Conflict conflict{
        .reason =
            "the bounds cross: the declared ranges of reward or value are too narrow, or a "
            "slope is too small"};
    std::vector<int> involved;
    for (const int option : map_.cells[*cell].data.best) {
      const int anchor = map_.options[option].anchor;
      if (anchor == CellMap::kNone || std::ranges::contains(involved, anchor)) continue;
      involved.push_back(anchor);
      conflict.positions.push_back(samples_.position(anchor));
    }
    Refute(std::move(conflict), involved);
  }
  return more;
}

// The blocks in depth-first order; a leaf lists its options.
void PlantProver::SaveTree(ArchiveWriter& archive) const {
  std::vector<int32_t> halved;  // the action boxes, in the order in which they were halved
  for (int row = 0; row < std::ssize(action_halves_); ++row) {
    if (action_halves_[row] != 0) halved.push_back(row);
  }
  std::ranges::sort(halved, {}, [this](int row) { return action_halves_[row]; });
  archive.Write(halved);
  for (std::vector<int> stack{0}; !stack.empty();) {
    const auto& block = map_.cells[stack.back()];
    stack.pop_back();
    archive.Write(block.data.value.lo);
    archive.Write(block.data.value.hi);
    archive.Write<int8_t>(block.leaf() ? -1 : block.axis);
    if (!block.leaf()) {
      stack.insert(stack.end(), {block.halves + 1, block.halves});
      continue;
    }
    for (int o = block.data.first_option; o != CellMap::kNone; o = map_.options[o].next) {
      archive.Write<int32_t>(map_.options[o].actions);
      archive.Write<int32_t>(map_.options[o].anchor);
      archive.Write<uint8_t>((block.data.best[kUpper] == o ? 1 : 0) |
                             (block.data.best[kLower] == o ? 2 : 0) |
                             (map_.options[o].next == CellMap::kNone ? 4 : 0));
    }
  }
  archive.Write<uint8_t>(sweeper_.settled() ? 1 : 0);
}

bool PlantProver::LoadBlock(ArchiveReader& archive, const Place& place) {
  const Interval value{archive.Read<double>(), archive.Read<double>()};
  const int axis = archive.Read<int8_t>();  // NOLINT(bugprone-signed-char-misuse)
  if (!archive.ok() || !premises_->value().Contains(value.lo) ||
      !premises_->value().Contains(value.hi) || axis >= premises_->space().states ||
      place.depth > 2 * kDeepestCell || (axis >= 0 && place.box[axis].width() <= 0)) {
    return false;
  }
  map_.cells.Edit(place.block).value = value;
  if (axis >= 0) {
    map_.cells.Halve(place, axis);
    return std::ranges::all_of(std::array{0, 1}, [&](int half) {
      Place part = place;
      map_.cells.Enter(part, half);
      return LoadBlock(archive, part);
    });
  }
  const int first = map_.options.size();
  CellMap::Cell cell{.value = value, .first_option = first, .best = {first, first}};
  for (bool last = false; !last;) {
    CellMap::Option option{.actions = archive.Read<int32_t>(), .anchor = archive.Read<int32_t>()};
    const auto flags = archive.Read<uint8_t>();
    if (!archive.ok() || option.actions < 0 || option.actions >= map_.action_boxes.size() ||
        option.anchor < CellMap::kNone || option.anchor >= samples_.size()) {
      return false;
    }
    last = (flags & 4) != 0;
    if (!last) option.next = map_.options.size() + 1;
    const int index = map_.options.Append(option);
    if ((flags & 1) != 0) cell.best[kUpper] = index;
    if ((flags & 2) != 0) cell.best[kLower] = index;
    sweeper_.Inherit(0);
  }
  map_.cells.Edit(place.block) = cell;
  return true;
}

bool PlantProver::LoadTree(ArchiveReader& archive) {
  const Space& space = premises_->space();
  for (const int32_t row : archive.ReadVector<int32_t>()) {
    if (row < 0 || row >= map_.action_boxes.size()) return false;
    const int axis = NextAxis(space, map_.Inputs({}, {.actions = row}), encloser_.sensitivity(),
                              ActionAxes(space));
    if (axis < 0) return false;
    ActionHalves(row, axis);
  }
  if (!LoadBlock(archive, map_.cells.Root())) return false;
  if (archive.Read<uint8_t>() != 0) sweeper_.Rest();
  return true;
}

}  // namespace qbound
