qbound_library(qbound_test_server SOURCES server_process.cc)
target_compile_definitions(qbound_test_server
  PUBLIC QBOUND_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(qbound_test_server qbound-server)
