find_package(Eigen3 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_library(LIBCSV csv REQUIRED)

qbound_library(qbound_csv USES qbound_client qbound_expression qbound_past absl::time)
target_link_libraries(qbound_csv PRIVATE ${LIBCSV} Eigen3::Eigen PkgConfig::xxhash absl::str_format)
set_source_files_properties(response.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Eigen is slow
set_target_properties(qbound_csv PROPERTIES UNITY_BUILD_BATCH_SIZE 20)  # one unit, not two
