#include "server/estimate/tree.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "server/space/interval.h"

namespace qbound {
namespace {

class TreeGrower {
 public:
  TreeGrower(std::span<const Row> rows, const TreeOptions& options)
      : rows_(rows), options_(options), orders_(options.preference.size()) {
    for (int i = 0; i < std::ssize(orders_); ++i) {
      for (int n = 0; n < std::ssize(rows); ++n) orders_[i].push_back({rows[n].inputs[i], n});
      std::ranges::sort(orders_[i], {}, &Entry::input);
    }
  }

  std::vector<QbNode> Grow() && {
    Grow(0, static_cast<int>(rows_.size()), 0);
    return std::move(nodes_);
  }

 private:
  static constexpr int kMaxDepth = 24;

  struct Entry {
    double input;
    int row;
  };

  struct Split {
    double score = 0;
    int input = -1;
    int at = 0;
    double threshold = 0;
    bool isolates = false;  // one side has only targets of 1
  };

  Split BestSplit(int begin, int end, double mean, double weight) const {
    Split best;
    for (int i = 0; i < std::ssize(orders_); ++i) {
      const std::vector<Entry>& order = orders_[i];
      double left_sum = 0;
      double left_weight = 0;
      for (int at = begin + 1; at <= end - options_.min_leaf; ++at) {
        const Row& row = rows_[order[at - 1].row];
        left_sum += row.weight * (row.target - mean);
        left_weight += row.weight;
        const double gap = order[at].input - order[at - 1].input;
        if (at - begin < options_.min_leaf || gap < 1e-9) continue;
        const double gain = left_sum * left_sum * weight / (left_weight * (weight - left_weight));
        const double score = gain * options_.preference[i] * (1 + 1e-3 * gap);  // gap breaks ties
        if (!(score > best.score)) continue;
        const double higher_mean =
            mean + std::max(left_sum / left_weight, -left_sum / (weight - left_weight));
        best = {score, i, at, order[at].input - gap / 2, higher_mean > 1 - 1e-9};
      }
    }
    return best;
  }

  // The split between the hull of the ones and the nearest zero, if no zero is within that hull.
  std::optional<Split> Enclose(int begin, int end) const {
    const std::span<const Entry> entries = std::span(orders_[0]).subspan(begin, end - begin);
    std::vector<Interval> hull(orders_.size(), kNothing);
    for (const Entry& entry : entries) {
      const Row& row = rows_[entry.row];
      for (size_t i = 0; i < hull.size() && row.target == 1; ++i) {
        hull[i] = Hull(hull[i], {row.inputs[i], row.inputs[i]});
      }
    }
    Split nearest{.score = kInfinity};
    for (const Entry& entry : entries) {
      const Row& row = rows_[entry.row];
      if (row.target == 1) continue;
      Split widest{.score = 1e-9};
      for (int i = options_.enclose_from; i < std::ssize(hull); ++i) {
        const double edge = hull[i].Clamp(row.inputs[i]);
        const double gap = std::abs(row.inputs[i] - edge);
        if (gap > widest.score) widest = {gap, i, 0, (row.inputs[i] + edge) / 2};
      }
      if (widest.input < 0) return std::nullopt;
      if (widest.score < nearest.score) nearest = widest;
    }
    if (nearest.input < 0) return std::nullopt;
    const auto below = [&](const Entry& e) {
      return rows_[e.row].inputs[nearest.input] <= nearest.threshold;
    };
    nearest.at = begin + static_cast<int>(std::ranges::count_if(entries, below));
    return nearest;
  }

  // Appends the subtree of the rows in [begin, end) of each order. Returns its error plus its cost.
  double Grow(int begin, int end, int depth) {
    const std::span<const Entry> entries = std::span(orders_[0]).subspan(begin, end - begin);
    double weight = 0;
    double sum = 0;
    for (const Entry& entry : entries) {
      weight += rows_[entry.row].weight;
      sum += rows_[entry.row].weight * rows_[entry.row].target;
    }
    const double mean = weight > 0 ? sum / weight : 0;
    double error = 0;
    for (const Entry& entry : entries) {
      const Row& row = rows_[entry.row];
      error += row.weight * (row.target - mean) * (row.target - mean);
    }
    const size_t node = nodes_.size();
    nodes_.push_back({.value = mean, .input = -1});
    if (error <= options_.leaf_cost || depth == kMaxDepth) return error;
    Split split = BestSplit(begin, end, mean, weight);
    if (split.input < 0) return error;
    if (options_.enclose_from >= 0 && !split.isolates) split = Enclose(begin, end).value_or(split);

    for (std::vector<Entry>& order : orders_) {
      std::stable_partition(order.begin() + begin, order.begin() + end, [&](const Entry& entry) {
        return rows_[entry.row].inputs[split.input] <= split.threshold;
      });
    }
    double cost = options_.leaf_cost + Grow(begin, split.at, depth + 1);
    const auto above = static_cast<int32_t>(nodes_.size());
    cost += Grow(split.at, end, depth + 1);
    if (cost >= error) {
      nodes_.resize(node + 1);
      return error;
    }
    nodes_[node] = {split.threshold, split.input, above};
    return cost;
  }

  std::span<const Row> rows_;
  const TreeOptions& options_;
  std::vector<std::vector<Entry>> orders_;  // of the rows, by each input
  std::vector<QbNode> nodes_;
};

}  // namespace

std::vector<QbNode> GrowTree(std::span<const Row> rows, const TreeOptions& options) {
  return TreeGrower(rows, options).Grow();
}

}  // namespace qbound
