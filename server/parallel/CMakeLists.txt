find_package(Eigen3 CONFIG REQUIRED)

qbound_library(qbound_parallel USES absl::function_ref Threads::Threads)
target_link_libraries(qbound_parallel PRIVATE Eigen3::Eigen)
