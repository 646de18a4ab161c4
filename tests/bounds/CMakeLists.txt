qbound_test(bounds_test
  SOURCES paged_array_test.cc prover_test.cc pyramids_test.cc
  USES qbound_bounds)
