find_package(Eigen3 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
qbound_library(qbound_estimate SOURCES ${sources}
  USES qbound_space qbound_parallel qbound_frozen)
target_link_libraries(qbound_estimate PRIVATE absl::flat_hash_map absl::flat_hash_set Eigen3::Eigen)
