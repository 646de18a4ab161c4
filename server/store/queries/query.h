#pragma once

#include <optional>

#include "qbound/v1/policy.pb.h"
#include "server/frozen/guard.h"
#include "server/store/inputs.h"

namespace qbound {

// Checks the reward's parameters, and puts them in their place in `point`.
absl::Status EncodeParameters(const Numbers& parameters, const Space& space, Point& point);

// An ActRequest's state and the limits on its answer, checked and encoded. It refers to the space
// and the request.
class Query {
 public:
  struct Leeway {
    Box box;
    bool at_seam;  // the allowed arc of a periodic axis goes on beyond the box
  };

  static absl::StatusOr<Query> From(const Space& space, const v1::ActRequest& request);

  // With the parameters.
  const Point& state() const { return state_; }
  // The state with the baseline as its action.
  const std::optional<Point>& baseline() const { return baseline_; }
  bool outside_envelope() const { return outside_envelope_; }

  // The allowed actions. At a seam they are those on the side of `wish`.
  Leeway Allowed(const std::optional<Point>& wish = std::nullopt) const;
  // The state with the allowed action that is nearest to the baseline, which must be given.
  Point NearestToBaseline() const;

 private:
  Query(const Space& space, const v1::ActRequest& request) : space_(space), request_(request) {}

  const double* ActionOf(const std::optional<Point>& point) const;
  QbGuard Guard() const;

  const Space& space_;
  const v1::ActRequest& request_;
  Point state_{};
  std::optional<Point> baseline_;
  std::optional<Point> previous_;
  bool outside_envelope_ = false;
};

}  // namespace qbound
