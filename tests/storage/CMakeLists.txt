qbound_library(qbound_faulty_disk SOURCES faulty_disk.cc USES qbound_storage GTest::gmock)
target_compile_options(qbound_faulty_disk PRIVATE -O1)

qbound_test(storage_test USES qbound_storage)
