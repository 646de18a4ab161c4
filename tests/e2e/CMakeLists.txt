qbound_test(e2e_test
  SOURCES
    session.cc branching_plant.cc designed_plant.cc
    bad_input_test.cc noise_test.cc plant_slopes_test.cc policy_test.cc refutation_test.cc
    stores_test.cc streams_test.cc value_slopes_test.cc
  USES qbound_client qbound_plants qbound_test_server absl::str_format)
add_dependencies(e2e_test qbound-server)
