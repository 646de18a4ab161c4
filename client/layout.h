#pragma once

#include <vector>

#include "qbound/v1/spec.pb.h"
#include "server/frozen/layout.h"

namespace qbound::client {

// The axes of a spec, as server/frozen reads them. The spec is one that a server has returned, so
// it has the axes of the past.
class Layout {
 public:
  explicit Layout(const v1::Spec& spec);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  const QbLayout& get() const { return layout_; }

 private:
  std::vector<std::vector<double>> values_;
  std::vector<QbDimension> axes_;
  QbLayout layout_;
};

}  // namespace qbound::client
