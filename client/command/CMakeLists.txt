find_package(CLI11 CONFIG REQUIRED)

add_executable(qbound
  backup.cc driving.cc input.cc learning.cc log.cc main.cc plant.cc policy.cc progress.cc
  session.cc spec_flags.cc status.cc stores.cc text.cc training.cc)
target_link_libraries(qbound PRIVATE qbound_client qbound_plants CLI11::CLI11 absl::str_format
                                     absl::time)
target_compile_definitions(qbound PRIVATE QBOUND_VERSION="${PROJECT_VERSION}")
qbound_configure(qbound)
