#include "server/estimate/graph.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

#include "server/estimate/mesh.h"
#include "server/parallel/halves.h"

namespace qbound {
namespace {

constexpr int kMaxHold = 8;  // periods

// Decides from the change in each sweep when to stop, and skips ahead when only one slow mode is
// left (Aitken's extrapolation).
class Convergence {
 public:
  explicit Convergence(const Graph::Objective& objective) : objective_(objective) {}

  // `values` came from `before` by `sweeps` sweeps.
  bool Reached(const Eigen::VectorXd& before, int sweeps, Eigen::VectorXd& values) {
    Eigen::VectorXd change = values - before;
    const double size = change.norm();
    const double spread = (values.array() - values.mean()).matrix().norm() + 1e-3 * values.norm();
    if (size <= 1e-5 * objective_.tolerance * spread) return true;
    if (last_change_.size() > 0) {
      const double last_size = last_change_.norm();
      const double rate = std::min(size / last_size, std::pow(objective_.discount, sweeps));
      const double remaining = rate / std::max(1 - rate, 1e-9);  // the sum of a geometric series
      if (size * std::max(remaining, 1.0) <= objective_.tolerance * spread) return true;
      if (change.dot(last_change_) > 0.995 * size * last_size && size < last_size) {
        values += std::min(remaining, 50.0) * change;
        change.resize(0);
      }
    }
    last_change_ = std::move(change);
    return false;
  }

 private:
  const Graph::Objective& objective_;
  Eigen::VectorXd last_change_;
};

}  // namespace

// Every interpolation blurs the state, so the action is held until the state has left its cell.
void Graph::Simulate(const QbPolicy& policy, int vertex, QbPath path, size_t move) {
  const QbMesh& mesh = policy.mesh;
  std::array<double, kQbMaxStates> lo{};
  std::array<double, kQbMaxStates> hi{};
  for (int i = 0; i < mesh.axes; ++i) {
    const double* knot = KnotOf(mesh, vertex, i);
    const double below = *knot > -1 ? knot[0] - knot[-1] : knot[1] - knot[0];
    const double above = *knot < 1 ? knot[1] - knot[0] : below;
    const bool follows = policy.model.axes[i].previous >= 0;  // a past action jumps at once
    lo[i] = follows ? -kInfinity : *knot - 0.7 * below;
    hi[i] = follows ? kInfinity : *knot + 0.7 * above;
    path.at[i] = *knot;
  }
  int periods = 0;
  for (bool inside = true; inside && periods < kMaxHold && path.weight > 0; ++periods) {
    QbStep(&policy.model, policy.settings->discount, &path);
    for (int i = 0; i < mesh.axes; ++i) inside &= lo[i] < path.at[i] && path.at[i] < hi[i];
  }
  QbSimplex simplex;
  QbLocate(&mesh, path.at, &simplex);
  double discount = 1;
  double duration = 0;
  for (int k = 0; k < periods; ++k) {
    duration += discount;
    discount *= policy.settings->discount;
  }
  const double going_on = path.weight > 0 ? path.weight / discount : 0;
  Move& out = moves_[move];
  out.reward = path.reward / duration;
  out.outside = path.weight * simplex.outside;
  out.periods = periods;
  out.staying = 0;
  for (int k = 0; k < corners_per_move_; ++k) {
    const auto chance = static_cast<float>(going_on * simplex.weights[k]);
    const bool stays = simplex.vertices[k] == vertex;
    out.staying += stays ? chance : 0;
    corners_[move * corners_per_move_ + k] = {simplex.vertices[k], stays ? 0 : chance};
  }
}

Task Graph::Build(QbPolicy policy) {
  const int vertices = CountVertices(policy.mesh);
  actions_ = QbGridSize(&policy);
  corners_per_move_ = policy.mesh.axes + 1;
  slab_ = policy.mesh.rulers[0].stride;
  moves_.resize(static_cast<size_t>(vertices) * actions_);
  corners_.resize(moves_.size() * corners_per_move_);
  std::vector<QbPath> starts(actions_, {.weight = 1});
  for (int a = 0; a < actions_; ++a) QbGridAction(&policy, a, starts[a].at);
  constexpr int kSlice = 65'536;
  for (int done = 0; done < std::ssize(moves_); done += kSlice) {
    ParallelFor(std::min<int>(kSlice, moves_.size() - done), 256, [&](int first, int end) {
      for (int move = done + first; move < done + end; ++move) {
        Simulate(policy, move / actions_, starts[move % actions_], move);
      }
    });
    co_yield {};
  }
}

// V = r + g (staying V + rest) is solved for V, which spares the sweeps that would sum that series.
void Graph::Price(const Objective& objective) {
  std::array<double, kMaxHold + 1> discounts{1};
  std::array<double, kMaxHold + 1> durations{0};
  for (int k = 1; k <= kMaxHold; ++k) {
    discounts[k] = discounts[k - 1] * objective.discount;
    durations[k] = durations[k - 1] + discounts[k - 1];
  }
  ParallelFor(static_cast<int>(moves_.size() / actions_), 4096, [&](size_t first, size_t end) {
    for (size_t vertex = first; vertex < end; ++vertex) {
      const double bonus = objective.bonus.empty() ? 0 : objective.bonus[vertex];
      for (Move& move : std::span(moves_).subspan(vertex * actions_, actions_)) {
        const double repeats = 1 / std::max(1 - discounts[move.periods] * move.staying, 1e-6);
        const double reward = (move.reward + bonus) * durations[move.periods];
        move.base = (reward - objective.outside_cost * move.outside) * repeats;
        move.gain = discounts[move.periods] * repeats;
      }
    }
  });
}

template <int kCorners>
void Graph::Sweep(int first, int count, int direction, double* values) const {
  if constexpr (kCorners <= kQbMaxStates) {
    if (kCorners < corners_per_move_) return Sweep<kCorners + 1>(first, count, direction, values);
  }
  for (int n = 0; n < count; ++n) {
    const size_t vertex = first + (direction > 0 ? n : count - 1 - n);
    const Move* move = &moves_[vertex * actions_];
    const Corner* corner = &corners_[vertex * actions_ * kCorners];
    double best = -1e30;
    for (int a = 0; a < actions_; ++a, ++move, corner += kCorners) {
      double sum = 0;
      for (int k = 0; k < kCorners; ++k) sum += corner[k].chance * values[corner[k].vertex];
      best = std::max(best, move->base + move->gain * sum);
    }
    values[vertex] = best;
  }
}

// Values spread fastest against the flow, so the first axis and the rest take both directions.
void Graph::SweepAll(int order, std::span<double> values) const {
  const int slabs = static_cast<int>(values.size()) / slab_;
  const auto sweep = [&](int first, int end, double* into) {
    for (int n = first; n < end; ++n) {
      const int slab = order % 2 == 0 ? n : first + end - 1 - n;
      Sweep<2>(slab * slab_, slab_, order == 0 || order == 3 ? 1 : -1, into);
    }
  };
  SweepInHalves(slabs, slab_, corners_.size(), values, sweep);
}

Task Graph::Solve(Objective objective, std::vector<float>& values, bool& converged) {
  constexpr int kOrders = 4;
  Price(objective);
  Eigen::Map<Eigen::VectorXf> result(values.data(), std::ssize(values));
  Eigen::VectorXd current = result.cast<double>();
  Convergence convergence(objective);
  size_t effort = 0;
  converged = false;
  for (int sweeps = 0; sweeps < objective.max_sweeps && !converged; sweeps += kOrders) {
    const Eigen::VectorXd before = current;
    for (int order = 0; order < kOrders; ++order) {
      SweepAll(order, {current.data(), values.size()});
      effort += corners_.size();
      if (effort < 4'000'000) continue;
      effort = 0;
      co_yield {};
    }
    converged = convergence.Reached(before, kOrders, current);
  }
  result = current.cwiseMax(-1e30).cwiseMin(1e30).cast<float>();
}

}  // namespace qbound
