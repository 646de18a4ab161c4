find_package(Eigen3 CONFIG REQUIRED)

qbound_library(qbound_estimate
  SOURCES boundary.cc draft.cc estimate.cc estimator.cc frame.cc graph.cc incentive.cc mesh.cc
          mesh_method.cc model.cc planner.cc probes.cc regulator.cc rehearsal.cc schedule.cc
          set_point.cc sparse_fit.cc table.cc table_method.cc tree.cc working_set.cc
  USES qbound_space qbound_frozen)
target_link_libraries(qbound_estimate PRIVATE absl::flat_hash_map Eigen3::Eigen)
# GCC takes a coroutine's locals for fields that other files can see.
target_compile_options(qbound_estimate PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
