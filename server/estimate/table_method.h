#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/estimate/method.h"
#include "server/estimate/table.h"
#include "server/parallel/task.h"

namespace qbound {

// Where every axis is discrete nothing need be interpolated: this counts what follows each state
// and action, and solves that process exactly.
class TableMethod : public Method {
 public:
  // Whether every axis is discrete, a point fits into a key, and there are no parameters.
  static bool Suits(const Space& space);

  TableMethod(Space space, double discount, size_t memory_budget_bytes, uint64_t window);

  void Add(std::span<const Transition> transitions) override;
  bool Work() override;
  void Save(ArchiveWriter& archive) const override;
  bool Load(ArchiveReader& archive) override;

  std::shared_ptr<const Estimate> estimate() const override { return estimate_; }
  size_t memory_bytes() const override;
  // New outcomes are then ignored.
  bool at_budget() const override { return tallies_.size() >= capacity_; }

 private:
  uint64_t Key(const Point& point, int begin, int end) const;
  void Age(Tally& tally) const;
  bool Due() const;
  Task Solve();

  Space space_;
  double discount_;
  size_t capacity_;
  uint64_t window_;
  std::vector<Tally> tallies_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, size_t> index_;  // by `from` and `to`
  uint64_t added_ = 0;
  uint64_t solved_ = 0;  // the transitions behind `estimate_`
  size_t solved_tallies_ = 0;
  std::optional<Job> job_;
  std::shared_ptr<const Estimate> estimate_;
};

}  // namespace qbound
