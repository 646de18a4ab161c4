find_package(SQLiteCpp CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
# Debian's package names SQLite by a deprecated target.
set_target_properties(SQLiteCpp PROPERTIES INTERFACE_LINK_LIBRARIES SQLite3::SQLite3)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

qbound_library(qbound_storage
  USES qbound_proto SQLiteCpp SQLite3::SQLite3 PkgConfig::xxhash absl::statusor absl::str_format)
