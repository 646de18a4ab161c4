find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

# Compiles .proto files below `root` into a library. Generated code is not held to our warnings.
function(qbound_proto_library name root)
  cmake_parse_arguments(ARG "" "" "FILES;STUBS" ${ARGN})
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  foreach(stem ${ARG_FILES})
    list(APPEND inputs ${root}/${stem}.proto)
    list(APPEND sources ${out}/${stem}.pb.cc)
  endforeach()
  # Messages keep their tables under the same file-local names, so only stubs compile together.
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  foreach(stem ${ARG_STUBS})
    list(APPEND sources ${out}/${stem}.grpc.pb.cc)
  endforeach()
  add_custom_command(
    OUTPUT ${sources}
    COMMAND protobuf::protoc -I ${root} --cpp_out ${out} --grpc_out ${out}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${inputs}
    DEPENDS ${inputs})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf gRPC::grpc++)
endfunction()

file(GLOB_RECURSE stems CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
list(TRANSFORM stems REPLACE "\\.proto$" "")
# The client needs stubs for streams only.
qbound_proto_library(qbound_proto ${CMAKE_CURRENT_SOURCE_DIR} FILES ${stems}
  STUBS qbound/v1/learning qbound/v1/policy qbound/v1/log qbound/v1/backup qbound/v1/verify
        qbound/v1/version qbound/v1/shard)

# gRPC's standard services. The server implements them itself, so that reflection can describe
# health, and so that tokens guard reflection.
find_path(GRPC_PROTO_ROOT grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
qbound_proto_library(qbound_standard_proto ${GRPC_PROTO_ROOT}
  FILES grpc/health/v1/health grpc/reflection/v1alpha/reflection)
