qbound_test(e2e_test HELPERS session.cc branching_plant.cc designed_plant.cc
  USES qbound_client qbound_plants qbound_test_server absl::str_format)
target_compile_definitions(e2e_test PRIVATE QBOUND_README="${PROJECT_SOURCE_DIR}/README.md")
add_dependencies(e2e_test qbound-server)
