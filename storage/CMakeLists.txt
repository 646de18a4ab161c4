find_package(SQLiteCpp CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

qbound_library(qbound_storage
  USES qbound_proto SQLiteCpp SQLite::SQLite3 PkgConfig::xxhash absl::statusor absl::str_format)
