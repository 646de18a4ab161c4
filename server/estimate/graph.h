#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/frozen/policy.h"
#include "server/parallel/task.h"

namespace qbound {

// The finite decision process that a model makes of a mesh: each action of the grid leads from a
// vertex to the corners of a simplex, with the barycentric coordinates as probabilities.
class Graph {
 public:
  struct Objective {
    double discount;
    double outside_cost;
    std::span<const float> bonus;  // for a period at each vertex; may be empty
    double tolerance;              // of the mean error, as a share of the spread of the values
    int max_sweeps;
  };

  static size_t BytesPerMove(int states) { return sizeof(Move) + (states + 1) * sizeof(Corner); }

  // `policy` needs no values yet. Its arrays must outlive the task.
  Task Build(QbPolicy policy);

  // Gauss-Seidel value iteration from the given values.
  Task Solve(Objective objective, std::vector<float>& values, bool& converged);

  size_t memory_bytes() const { return moves_.size() * BytesPerMove(corners_per_move_ - 1); }

 private:
  struct Move {
    float reward;   // a period
    float outside;  // how far beyond the mesh it leads, discounted
    float staying;  // the chance of coming back to the same vertex
    int32_t periods;
    // Under the objective at hand the move is worth base + gain * sum(chance * value).
    float base;
    float gain;
  };

  struct Corner {
    int32_t vertex;
    float chance;
  };

  void Simulate(const QbPolicy& policy, int vertex, QbPath path, size_t move);
  void Price(const Objective& objective);

  template <int kCorners>
  void Sweep(int first, int count, int direction, double* values) const;

  void SweepAll(int order, std::span<double> values) const;

  int actions_ = 0;
  int corners_per_move_ = 0;
  int slab_ = 0;  // vertices that share a knot of the first axis
  std::vector<Move> moves_;
  std::vector<Corner> corners_;
};

}  // namespace qbound
