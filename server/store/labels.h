#pragma once

#include "qbound/v1/spec.pb.h"

namespace qbound {

// A spec without what no learner reads. A change of that alone keeps all that was learned.
inline v1::Spec WithoutLabels(v1::Spec spec) {
  spec.clear_retention();
  for (auto* axes : {spec.mutable_state(), spec.mutable_action(), spec.mutable_parameters()}) {
    for (v1::Axis& axis : *axes) axis.clear_unit();
  }
  return spec;
}

}  // namespace qbound
