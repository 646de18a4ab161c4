qbound_test(space_test SOURCES space_test.cc USES qbound_space)
