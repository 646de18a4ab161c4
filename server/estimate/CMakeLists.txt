find_package(Eigen3 CONFIG REQUIRED)

qbound_library(qbound_estimate
  USES qbound_space qbound_frozen)
target_link_libraries(qbound_estimate PRIVATE absl::flat_hash_map Eigen3::Eigen)
# GCC takes a coroutine's locals for fields that other files can see.
target_compile_options(qbound_estimate PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
