qbound_library(qbound_client
  USES qbound_proto qbound_frozen absl::statusor absl::strings Threads::Threads)

add_subdirectory(csv)
add_subdirectory(export)
add_subdirectory(plants)
add_subdirectory(command)
