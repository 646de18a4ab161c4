find_package(prometheus-cpp CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

qbound_library(qbound_rpc
  SOURCES
    backup_service.cc calls.cc health_service.cc learning_service.cc log_service.cc
    policy_service.cc reflection_service.cc routes.cc rpc_server.cc store_service.cc
    credentials.cc endpoint.cc metrics.cc
  USES qbound_store qbound_standard_proto prometheus-cpp::core OpenSSL::Crypto)
