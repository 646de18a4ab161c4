// Branch and bound for the lowest pyramid. Highway compiles this file once for each instruction
// set, and picks one at run time. All give the same bits.
#include <bit>

#include "server/bounds/value_slopes/pyramid_layout.h"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/bounds/value_slopes/pyramid_search.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qbound::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Layout = PyramidTree::Layout;
using Doubles = hn::CappedTag<double, PyramidTree::kForkSize>;
using Vector = hn::Vec<Doubles>;

template <bool kWraps>  // some axis is periodic
class Walk {
 public:
  Walk(const PyramidTree& tree, const Point& point, const PyramidTree::Search& search)
      : at_(tree),
        point_(point),
        search_(search),
        axes_(search.any_action ? tree.space().states : at_.axes),
        best_{.value = search.ceiling} {}

  PyramidTree::Found Run() {
    Descend(0);
    return best_;
  }

 private:
  using Column = std::array<double, PyramidTree::kForkSize>;

  void Descend(int index) {
    const Layout::Fork& fork = at_.fork(index);
    Column least;
    Column promise;
    Judge(at_.table(index), least, promise);
    for (unsigned open = (1U << fork.size) - 1;
         (open &= Below<PyramidTree::kForkSize>(least.data())) != 0 && search_.effort > 0;) {
      int lane = std::countr_zero(open);
      for (unsigned rest = open & (open - 1); rest != 0; rest &= rest - 1) {
        const int other = std::countr_zero(rest);
        lane = promise[other] < promise[lane] ? other : lane;
      }
      open &= ~(1U << lane);
      const Layout::Block& block = fork.blocks[lane];
      block.leaf() ? Scan(block) : Descend(block.index);
    }
  }

  static Vector Load(const double* numbers) { return hn::LoadU(Doubles(), numbers); }
  static Vector All(double number) { return hn::Set(Doubles(), number); }

  // A bit for each number that would beat the best so far.
  template <int kCount>
  unsigned Below(const double* numbers) const {
    unsigned bits = 0;
    for (size_t k = 0; k < kCount; k += hn::Lanes(Doubles())) {
      std::array<uint8_t, 8> mask{};
      hn::StoreMaskBits(Doubles(), hn::Lt(Load(numbers + k), All(best_.value)), mask.data());
      bits |= unsigned{mask[0]} << k;
    }
    return bits;
  }

  // No pyramid of a block is lower at the point than `least`. As a floor is no steeper than a
  // pyramid, their sum is least at the block's nearest point. A near block is the more promising,
  // as its `least` is the more nearly reached.
  void Judge(const double* table, Column& least, Column& promise) const {
    for (size_t lane = 0; lane < least.size(); lane += hn::Lanes(Doubles())) {
      const double* row = table + lane;
      Vector distance = All(0);
      Vector tilted = Load(row + at_.Base(search_.side));
      for (int i = 0; i < at_.axes; ++i) {
        const Vector lo = Load(row + at_.Lo(i));
        const Vector hi = Load(row + at_.Hi(i));
        const Vector tilt = Load(row + at_.Tilt(search_.side, i));
        if (i >= axes_) {
          tilted = hn::Add(tilted, hn::Min(All(0), hn::Mul(tilt, hn::Sub(hi, lo))));
          continue;
        }
        Vector gap = All(kInfinity);
        Vector rise = All(kInfinity);
        const bool wraps = kWraps && at_.period(i) < kInfinity;
        for (int turn = wraps ? -1 : 0; turn <= (wraps ? 1 : 0); ++turn) {
          const Vector x = All(wraps ? point_[i] + turn * at_.period(i) : point_[i]);
          const Vector nearest = hn::Min(hn::Max(x, lo), hi);
          const Vector way = hn::Mul(All(at_.tree.weights()[i]), hn::Abs(hn::Sub(x, nearest)));
          const Vector path = hn::Add(way, hn::Mul(tilt, hn::Sub(nearest, lo)));
          gap = wraps ? hn::Min(gap, way) : way;
          rise = wraps ? hn::Min(rise, path) : path;
        }
        distance = hn::Add(distance, gap);
        tilted = hn::Add(tilted, rise);
      }
      const Vector level = hn::Add(Load(row + at_.Lowest(search_.side)), distance);
      const Vector bound = search_.flat ? distance : hn::Max(level, tilted);
      hn::StoreU(bound, Doubles(), &least[lane]);
      hn::StoreU(hn::Add(bound, distance), Doubles(), &promise[lane]);
    }
  }

  void Scan(const Layout::Block& leaf) {
    --search_.effort;
    const double* list = at_.list(leaf);
    std::array<double, PyramidTree::kLeafSize> values;
    for (size_t k = 0; k < values.size(); k += hn::Lanes(Doubles())) {
      Vector value = search_.flat ? All(0) : Load(list + at_.Heights(search_.side) + k);
      for (int i = 0; i < axes_; ++i) {
        const Vector direct = hn::Abs(hn::Sub(Load(list + at_.Apexes(i) + k), All(point_[i])));
        const Vector gap = kWraps ? hn::Min(direct, hn::Sub(All(at_.period(i)), direct)) : direct;
        value = hn::Add(value, hn::Mul(All(at_.tree.weights()[i]), gap));
      }
      hn::StoreU(value, Doubles(), &values[k]);
    }
    unsigned better = Below<PyramidTree::kLeafSize>(values.data()) & ((1U << leaf.apexes) - 1);
    if (better == 0) return;
    int lowest = std::countr_zero(better);
    while ((better &= better - 1) != 0) {
      const int other = std::countr_zero(better);
      lowest = values[other] < values[lowest] ? other : lowest;
    }
    best_ = {static_cast<int>(list[at_.Ids() + lowest]), values[lowest]};
  }

  const Layout at_;
  const Point& point_;
  PyramidTree::Search search_;
  const int axes_;  // those that count
  PyramidTree::Found best_;
};

PyramidTree::Found FindLowest(const PyramidTree& tree, const Point& point,
                              const PyramidTree::Search& search) {
  return tree.wraps() ? Walk<true>(tree, point, search).Run()
                      : Walk<false>(tree, point, search).Run();
}

}  // namespace qbound::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qbound {

HWY_EXPORT(FindLowest);

PyramidTree::Found PyramidTree::Lowest(const Point& point, const Search& search) const {
  return HWY_DYNAMIC_DISPATCH(FindLowest)(*this, point, search);
}

}  // namespace qbound
#endif
