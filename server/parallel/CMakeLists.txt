find_package(Eigen3 CONFIG REQUIRED)

qbound_library(qbound_parallel USES absl::function_ref Threads::Threads)
target_link_libraries(qbound_parallel PRIVATE Eigen3::Eigen)
# GCC takes a coroutine's locals for fields that other files can see.
target_compile_options(qbound_parallel INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
