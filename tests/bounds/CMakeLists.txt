qbound_test(bounds_test USES qbound_bounds)
