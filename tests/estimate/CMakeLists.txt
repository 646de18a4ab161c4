qbound_test(estimate_test
  SOURCES control_test.cc estimator_test.cc frozen_test.cc other_plants.cc plants.cc rig_test.cc
          values_test.cc
  USES qbound_estimate)
target_compile_definitions(estimate_test PRIVATE QBOUND_RIG_LOGS="${PROJECT_SOURCE_DIR}/../shared/data")
