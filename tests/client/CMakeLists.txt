qbound_test(client_test
  SOURCES client_test.cc controller_test.cc outbox_test.cc plants_test.cc writer_test.cc
  USES qbound_client qbound_plants qbound_test_server)
