#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/estimate/draft.h"
#include "server/estimate/estimate.h"
#include "server/estimate/frame.h"
#include "server/estimate/graph.h"
#include "server/estimate/parameters.h"
#include "server/estimate/working_set.h"
#include "server/parallel/task.h"

namespace qbound {

// Makes one estimate from a working set: frame, model, mesh, values, regulator, explorer.
class Planner {
 public:
  struct Order {
    Space space;
    double discount;
    std::vector<QbInstruction> reward;         // if declared
    std::vector<Witness> witnesses;            // at least one
    double moves;                              // vertices times actions, roughly
    std::shared_ptr<const Estimate> previous;  // whose values are the first guess
  };

  static constexpr size_t kBytesPerVertex = 80;  // besides its moves

  explicit Planner(Order order)
      : order_(std::move(order)), lifted_(Lift(order_.space)), job_(Run()) {}
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  // Does one slice. Returns false after the last.
  bool Work() { return job_.Resume(); }

  const std::shared_ptr<const Estimate>& result() const { return result_; }

  size_t memory_bytes() const;

 private:
  Task Run();
  Task Identify();
  Task SolveValues();
  Task SolveExplorer(const std::vector<float>& density, Draft& explorer);
  Unit Anchor() const;
  void Guess(const QbPolicy& previous, std::vector<float>& values) const;

  Order order_;
  Space lifted_;
  std::vector<Sample> samples_;
  Draft draft_;
  double spread_ = 0;  // of the rewards
  Graph graph_;
  std::string problem_;
  std::shared_ptr<const Estimate> result_;
  Job job_;
};

}  // namespace qbound
