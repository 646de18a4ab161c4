find_package(CLI11 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(qbound ${sources})
target_link_libraries(qbound PRIVATE qbound_client qbound_csv qbound_export qbound_expression
                                     qbound_plants CLI11::CLI11 absl::str_format absl::time)
target_compile_definitions(qbound PRIVATE QBOUND_VERSION="${PROJECT_VERSION}")
qbound_configure(qbound)
