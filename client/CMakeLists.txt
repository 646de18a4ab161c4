qbound_library(qbound_client
  SOURCES client.cc connection.cc controller.cc outbox.cc writer.cc
  USES qbound_proto absl::statusor absl::strings Threads::Threads)

add_subdirectory(plants)
add_subdirectory(command)
