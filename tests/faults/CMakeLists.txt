qbound_library(qbound_peer SOURCES peer.cc
  USES qbound_proto qbound_standard_proto qbound_test_server absl::statusor)
target_compile_options(qbound_peer PRIVATE -O1)

find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

qbound_test(faults_test HELPERS rig.cc
  USES qbound_peer qbound_line qbound_storage PkgConfig::httplib OpenSSL::SSL)
add_dependencies(faults_test qbound-server)
