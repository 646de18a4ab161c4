find_package(prometheus-cpp CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

qbound_library(qbound_rpc
  USES qbound_store qbound_client qbound_standard_proto prometheus-cpp::core OpenSSL::Crypto)
