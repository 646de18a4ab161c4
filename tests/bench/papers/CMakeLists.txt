find_package(Eigen3 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(papers ${sources})
target_link_libraries(papers PRIVATE qbound_store qbound_plants Eigen3::Eigen
                                     nlohmann_json::nlohmann_json)
qbound_configure(papers)
set_target_properties(papers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
