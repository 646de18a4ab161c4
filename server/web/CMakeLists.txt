find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_file(QBOUND_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "The browser build of Chart.js 3")

file(GLOB assets CONFIGURE_DEPENDS assets/*)
list(APPEND assets ${QBOUND_CHART_JS})
add_custom_command(
  OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=assets.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${assets} embed.cmake
  VERBATIM)
qbound_library(qbound_assets SOURCES assets.cc)

qbound_library(qbound_web USES qbound_rpc)
target_link_libraries(qbound_web PRIVATE qbound_assets nlohmann_json::nlohmann_json
                                         PkgConfig::httplib OpenSSL::SSL)
