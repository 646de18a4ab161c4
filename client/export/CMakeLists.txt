file(GLOB frozen CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/server/frozen/*.[ch])
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/frozen_sources.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${frozen} embed.cmake
  VERBATIM)

qbound_library(qbound_export USES qbound_client absl::str_format)
target_sources(qbound_export PRIVATE ${embedded})
target_include_directories(qbound_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
