#include "server/store/spec/position_set.h"

#include <algorithm>

namespace qbound {

PositionSet::PositionSet(const Runs& runs) {
  for (const v1::Positions& run : runs) Append(run.first(), run.last() + 1);
}

void PositionSet::Append(uint64_t begin, uint64_t end) {
  if (!edges_.empty()) begin = std::max(begin, edges_.back());
  if (begin >= end) return;
  if (!edges_.empty() && edges_.back() == begin) {
    edges_.back() = end;
  } else {
    edges_.insert(edges_.end(), {begin, end});
  }
}

bool PositionSet::Contains(uint64_t position) const {
  return (std::ranges::upper_bound(edges_, position) - edges_.begin()) % 2 == 1;
}

uint64_t PositionSet::size() const {
  uint64_t size = 0;
  for (size_t k = 0; k < edges_.size(); k += 2) size += edges_[k + 1] - edges_[k];
  return size;
}

PositionSet::Runs PositionSet::ToRuns() const {
  Runs runs;
  for (size_t k = 0; k < edges_.size(); k += 2) {
    v1::Positions& run = *runs.Add();
    run.set_first(edges_[k]);
    run.set_last(edges_[k + 1] - 1);
  }
  return runs;
}

PositionSet PositionSet::Combine(const PositionSet& other, bool include) const {
  std::vector<uint64_t> edges;
  std::ranges::merge(edges_, other.edges_, std::back_inserter(edges));
  PositionSet result;
  for (size_t k = 0; k + 1 < edges.size(); ++k) {
    if (other.Contains(edges[k]) ? include : Contains(edges[k]))
      result.Append(edges[k], edges[k + 1]);
  }
  return result;
}

}  // namespace qbound
