qbound_test(client_test SOURCES plants_test.cc USES qbound_plants)
