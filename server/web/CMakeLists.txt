find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

qbound_library(qbound_web USES qbound_rpc)
target_link_libraries(qbound_web PRIVATE PkgConfig::httplib OpenSSL::SSL)
