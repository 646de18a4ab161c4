qbound_test(estimate_test HELPERS other_plants.cc plants.cc
  USES qbound_estimate qbound_expression)
target_compile_definitions(estimate_test PRIVATE QBOUND_RIG_LOGS="${PROJECT_SOURCE_DIR}/../shared/data")
