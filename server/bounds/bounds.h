#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "server/bounds/lending.h"
#include "server/bounds/premises.h"

namespace qbound {

// Certified bounds, as a prover published them. Safe to use from any thread.
class Bounds {
 public:
  explicit Bounds(std::shared_ptr<const Premises> premises) : premises_(std::move(premises)) {}
  virtual ~Bounds() = default;

  const Premises& premises() const { return *premises_; }

  // Contain Q* and V* at the true state behind a reported one.
  Interval Q(const Point& point) const;
  Interval V(const Point& state) const;

  // Points at `state`, with actions within `limits`, among which those with the highest bounds and
  // the widest are found. There is at least one.
  std::vector<Point> Candidates(const Point& state, const Box& limits) const;

  // Where to sample next, to narrow V* over `starts` or else Q* everywhere. Points that were handed
  // out recently are not repeated.
  virtual std::vector<Point> Suggest(int count, const std::optional<Box>& starts,
                                     const Lending& lending) const = 0;

  // The width that the noise alone leaves.
  virtual double NoiseWidth() const = 0;

  // For pictures: at most `most` blocks that cover `within`.
  virtual std::vector<Box> Blocks(const Box& within, size_t most) const = 0;
  virtual int blocks() const = 0;
  virtual int samples() const = 0;

 private:
  // As above, for a state that is certainly in the box.
  virtual Interval QInside(const Point& point) const = 0;
  virtual Interval VInside(const Point& state) const = 0;
  virtual std::vector<Point> Peaks(const Point& state, const Box& limits) const = 0;

  Interval WithinRange(Interval bound) const;

  std::shared_ptr<const Premises> premises_;
};

}  // namespace qbound
