qbound_test(space_test USES qbound_space)
