qbound_library(qbound_peer SOURCES peer.cc
  USES qbound_proto qbound_standard_proto qbound_test_server absl::statusor)
target_compile_options(qbound_peer PRIVATE -O1)
