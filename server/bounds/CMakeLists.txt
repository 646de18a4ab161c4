find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
qbound_library(qbound_bounds SOURCES ${sources}
  USES qbound_space qbound_parallel absl::flat_hash_map absl::flat_hash_set absl::str_format)
target_link_libraries(qbound_bounds PRIVATE Eigen3::Eigen hwy::hwy)
# It includes itself, once for each instruction set.
set_source_files_properties(value_slopes/pyramid_search.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
