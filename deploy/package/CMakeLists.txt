# What `cmake --install` installs, and the two Debian packages of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_BINARY_DIR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
install(TARGETS qbound qbound-server)
# The compiler's runtime is newer than Debian's, so the programs bring it along.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_STRIP} -o ${here}/libstdc++.so.6 ${runtime}
                COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${here}/libstdc++.so.6 DESTINATION lib/qbound)
install(FILES /usr/share/doc/libstdc++6/copyright TYPE DOC RENAME copyright.libstdc++ OPTIONAL)
# In the build too, where CMake would pad with empty entries, which mean the current directory.
set_target_properties(qbound qbound-server PROPERTIES INSTALL_RPATH $ORIGIN/../lib/qbound
                                                      BUILD_WITH_INSTALL_RPATH ON)
# systemd finds a bare name in /usr/bin and in /usr/local/bin.
install(CODE "
  foreach(shell bash zsh fish)
    execute_process(COMMAND \"$<TARGET_FILE:qbound>\" completion \${shell}
                    OUTPUT_FILE \"${here}/qbound.\${shell}\" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  file(READ \"${PROJECT_SOURCE_DIR}/deploy/systemd/qbound.service\" unit)
  string(REPLACE =/usr/bin/ = unit \"\${unit}\")
  file(WRITE \"${here}/qbound.service\" \"\${unit}\")")
install(FILES ${here}/qbound.service DESTINATION lib/systemd/system)
install(FILES ${here}/qbound.bash DESTINATION share/bash-completion/completions RENAME qbound)
install(FILES ${here}/qbound.zsh DESTINATION share/zsh/vendor-completions RENAME _qbound)
install(FILES ${here}/qbound.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ../../README.md ../../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../../docs TYPE DOC)
install(FILES /usr/share/doc/libjs-chart.js/copyright TYPE DOC RENAME copyright.chart.js OPTIONAL)

# Headers keep their paths in the source, below include/qbound.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/qbound)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/qbound)
foreach(part client proto frozen)
  # A controller is often a plug-in, which is a shared library.
  set_target_properties(qbound_${part} PROPERTIES EXPORT_NAME ${part} POSITION_INDEPENDENT_CODE ON)
  install(TARGETS qbound_${part} EXPORT qbound-targets INCLUDES DESTINATION ${headers})
endforeach()
target_compile_features(qbound_client INTERFACE cxx_std_23)
foreach(folder client server/frozen)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.h)
  install(FILES ${files} DESTINATION ${headers}/${folder})
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/qbound/v1 ${PROJECT_SOURCE_DIR}/proto/qbound/v1
        DESTINATION ${headers}/qbound FILES_MATCHING PATTERN *.h PATTERN *.proto)
install(EXPORT qbound-targets NAMESPACE qbound:: DESTINATION ${config})
write_basic_package_version_file(qbound-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES qbound-config.cmake ${here}/qbound-config-version.cmake DESTINATION ${config})

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The qbound project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "learns controllers, and certified bounds on their values")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME qbound)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server, its systemd unit, and the qbound command.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
file(GLOB CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libqbound-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ client, for find_package(qbound).")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libabsl-dev, libgrpc++-dev, libprotobuf-dev, libssl-dev, protobuf-compiler-grpc")
include(CPack)
