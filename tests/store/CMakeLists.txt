qbound_library(qbound_line SOURCES line.cc USES qbound_plants absl::statusor GTest::gmock)
target_compile_options(qbound_line PRIVATE -O1)

qbound_test(store_test HELPERS site.cc
  USES qbound_store qbound_line qbound_faulty_disk)
target_compile_definitions(store_test PRIVATE QBOUND_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
