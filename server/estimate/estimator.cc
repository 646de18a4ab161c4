#include "server/estimate/estimator.h"

#include "server/estimate/mesh_method.h"
#include "server/estimate/table_method.h"
#include "server/estimate/vertices/vertex_method.h"

namespace qbound {

Estimator::Estimator(Space space, double discount, size_t memory_budget_bytes,
                     EstimatorOptions options) {
  if (options.mesh) {
    method_ = VertexMethod::For(std::move(space), discount, memory_budget_bytes, *options.mesh);
  } else if (TableMethod::Suits(space)) {
    method_ = std::make_unique<TableMethod>(std::move(space), discount, memory_budget_bytes,
                                            options.window);
  } else {
    method_ = std::make_unique<MeshMethod>(std::move(space), discount, memory_budget_bytes,
                                           std::move(options));
  }
}

}  // namespace qbound
