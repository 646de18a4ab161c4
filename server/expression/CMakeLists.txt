find_package(muparser CONFIG REQUIRED)

qbound_library(qbound_expression USES qbound_frozen absl::statusor absl::strings)
target_link_libraries(qbound_expression PRIVATE muparser::muparser)
