# .ci/sanitize builds this, with Clang.
add_executable(fuzz fuzz.cc)
target_link_libraries(fuzz PRIVATE qbound_store qbound_plants)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
qbound_configure(fuzz)
