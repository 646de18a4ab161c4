find_package(CLI11 CONFIG REQUIRED)

add_executable(qbound-server config.cc flags.cc main.cc ready_flag.cc)
target_link_libraries(qbound-server PRIVATE qbound_web CLI11::CLI11)
target_compile_definitions(qbound-server PRIVATE QBOUND_VERSION="${PROJECT_VERSION}")
# The flags are parsed once, and optimising that library's templates takes long.
target_compile_options(qbound-server PRIVATE -O1)
qbound_configure(qbound-server)
