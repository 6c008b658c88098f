# Builds and installs evco's libraries; see docs/installing.md. Bazel builds the tests and examples.

if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "evco requires CMake 4.4 or later; this is ${CMAKE_VERSION}. Install a newer "
    "one from https://cmake.org/download/, or use the one that `tools/find_tool cmake` prints.")
endif()
cmake_minimum_required(VERSION 4.4)

file(READ version.h version_header)
string(REGEX MATCH "MAJOR ([0-9]+)[^0-9]+MINOR ([0-9]+)[^0-9]+PATCH ([0-9]+)" _ "${version_header}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS version.h)
project(evco VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES CXX)

option(EVCO_INSTALL "Generate evco's install rules" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/evcoCompiler.cmake)
include(cmake/evcoDependencies.cmake)
include(cmake/evcoInstall.cmake)
include(cmake/evcoLibraries.cmake)
include(cmake/evcoStaticChecks.cmake)

evco_check_compiler()

# evco::evco has every file of runtime/ and net/ that is not in one of these components.
evco_add_component(testing runtime/testing "evco's runtime on virtual time" EXCLUDE "/gtest\\.")
evco_add_component(tls net/tls "TLS for evco's streams" DEPENDENCIES openssl)
evco_add_component(http net/http "HTTP for evco"
  COMPONENTS tls DEPENDENCIES openssl zlib uriparser)
evco_add_core("A C++ coroutine runtime on libev" DEPENDENCIES threads libev cares)

if(EVCO_INSTALL)
  evco_install_package()
endif()
