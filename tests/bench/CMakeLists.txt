find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
qbound_proto_library(qbound_bench_proto /usr/share/grpc-proto FILES grpc/health/v1/health
  STUBS grpc/health/v1/health)

add_executable(client_speed client_speed.cc)
target_link_libraries(client_speed PRIVATE qbound_bench_proto qbound_client qbound_plants
                                           qbound_test_server absl::str_format)
qbound_configure(client_speed)
set_target_properties(client_speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(papers)
