find_package(OpenSSL REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
qbound_library(qbound_store SOURCES ${sources}
  USES qbound_bounds qbound_estimate qbound_expression qbound_past qbound_storage
       absl::cleanup absl::time OpenSSL::Crypto Threads::Threads)
set_target_properties(qbound_store PROPERTIES UNITY_BUILD_BATCH_SIZE 18)  # three units, not four
