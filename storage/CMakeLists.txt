find_package(SQLiteCpp CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

qbound_library(qbound_storage
  SOURCES bounded_parse.cc data_directory.cc database.cc export_file.cc log_file.cc salvage.cc
          snapshot_file.cc
  USES qbound_proto SQLiteCpp SQLite::SQLite3 PkgConfig::xxhash absl::statusor absl::str_format)
