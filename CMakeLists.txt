cmake_minimum_required(VERSION 4.4)
project(qbound VERSION 0.1.0 LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "qbound needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(QBOUND_TESTS "Build the tests and benchmarks" ON)
option(QBOUND_WERROR "Treat warnings in the source as errors" OFF)
# Parsing gRPC's headers once a target, not once a file, makes a full build several times faster.
option(CMAKE_UNITY_BUILD "Compile each target's files together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and looking for them would turn the unity build off.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The rounding margins of the bounds count one rounding an operation.
add_compile_options(-ffp-contract=off)
# Debian's Abseil includes <ciso646>, which has a #warning.
add_compile_options(-Wno-cpp)

# A conda environment on PATH, such as .tools, has a gRPC and a protoc of other versions.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)

# Applies the project's warnings and include root to a target.
function(qbound_configure name)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                         $<$<BOOL:${QBOUND_WERROR}>:-Werror>)
endfunction()

# One library a folder: qbound_library(NAME USES ...). SOURCES picks other files than the folder's.
function(qbound_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.c *.cc)
  endif()
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  qbound_configure(${name})
endfunction()

add_subdirectory(proto)
add_subdirectory(storage)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(deploy/package)

if(QBOUND_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
