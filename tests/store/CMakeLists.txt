qbound_library(qbound_line SOURCES line.cc USES qbound_plants absl::statusor GTest::gmock)
target_compile_options(qbound_line PRIVATE -O1)
