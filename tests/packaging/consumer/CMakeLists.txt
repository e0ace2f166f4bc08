# An application's project, which gets libxfer in the way that VIA names.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(VIA STREQUAL "find_package")
  find_package(xfer ${WANTED_VERSION} REQUIRED)
elseif(VIA STREQUAL "add_subdirectory")
  add_subdirectory(${LIBXFER_SOURCE} libxfer)
elseif(VIA STREQUAL "fetch_content")
  include(FetchContent)
  FetchContent_Declare(xfer GIT_REPOSITORY ${LIBXFER_URL} GIT_TAG release)
  FetchContent_MakeAvailable(xfer)
endif()

if(CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "libxfer set the application's build type to ${CMAKE_BUILD_TYPE}")
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE xfer::xfer)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE xfer::xfer_static)

set_target_properties(with_shared PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS with_shared with_static)
