find_package(OpenSSL REQUIRED)

qbound_library(qbound_store
  USES qbound_bounds qbound_estimate qbound_expression qbound_past qbound_storage
       absl::cleanup absl::time OpenSSL::Crypto Threads::Threads)
