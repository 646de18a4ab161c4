qbound_test(e2e_test
  SOURCES
    session.cc branching_plant.cc designed_plant.cc
    bad_input_test.cc noise_test.cc plant_slopes_test.cc policy_test.cc readme_test.cc
    refutation_test.cc
    stores_test.cc streams_test.cc value_slopes_test.cc
  USES qbound_client qbound_plants qbound_test_server absl::str_format)
target_compile_definitions(e2e_test PRIVATE QBOUND_README="${PROJECT_SOURCE_DIR}/README.md")
add_dependencies(e2e_test qbound-server)
