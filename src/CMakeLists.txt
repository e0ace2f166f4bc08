# The run-time symbol tables, which the benchmark's baselines use too.
add_library(xfer_driver_headers INTERFACE)
target_include_directories(xfer_driver_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(xfer_driver_headers INTERFACE XFER_HAVE_CUDA=${XFER_HAVE_CUDA}
                                                         XFER_HAVE_OPENCL=${XFER_HAVE_OPENCL})
target_include_directories(xfer_driver_headers SYSTEM INTERFACE ${PROJECT_SOURCE_DIR}/third_party)
set(drivers)
# The public functions of a backend that is left out remain, and refuse.
file(GLOB backends CONFIGURE_DEPENDS host/*.c */interop*.c)
if(XFER_HAVE_CUDA)
  target_include_directories(xfer_driver_headers SYSTEM INTERFACE ${XFER_CUDA_INCLUDE_DIR})
  list(APPEND drivers cuda/driver.c)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.c)
  list(APPEND backends ${sources})
endif()
if(XFER_HAVE_OPENCL)
  target_include_directories(xfer_driver_headers SYSTEM INTERFACE ${OpenCL_INCLUDE_DIR})
  list(APPEND drivers opencl/driver.c)
  file(GLOB sources CONFIGURE_DEPENDS opencl/*.c)
  list(APPEND backends ${sources})
endif()
if(drivers)
  add_library(xfer_drivers STATIC EXCLUDE_FROM_ALL ${drivers})
  set_target_properties(xfer_drivers PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(xfer_drivers PUBLIC xfer_driver_headers ${CMAKE_DL_LIBS})
else()
  add_library(xfer_drivers ALIAS xfer_driver_headers)
endif()

include(kernels/Kernels.cmake)
file(GLOB_RECURSE core CONFIGURE_DEPENDS core/*.c)
add_library(xfer_objects OBJECT backends.c ${backends} ${core} ${kernel_sources})
target_include_directories(xfer_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(xfer_objects PRIVATE xfer_driver_headers)
target_compile_definitions(xfer_objects PRIVATE XFER_HAVE_HWLOC=${XFER_HAVE_HWLOC})
if(XFER_HAVE_HWLOC)
  target_include_directories(xfer_objects SYSTEM PRIVATE ${XFER_HWLOC_INCLUDE_DIR})
endif()
target_compile_options(xfer_objects PRIVATE -fno-semantic-interposition)
# GCC clears small structs with `rep stos`, whose start-up is a fifth of a small call's time.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(xfer_objects PRIVATE $<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()
set_target_properties(xfer_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

add_library(xfer SHARED $<TARGET_OBJECTS:xfer_objects>)
add_library(xfer_static STATIC $<TARGET_OBJECTS:xfer_objects>)
foreach(library xfer xfer_static)
  add_library(xfer::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME xfer)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(XFER_COVERAGE)
  # gcov derives most counts from others, so a lost update could show lines that never ran. The
  # loops that move the bytes would be several times slower for atomic ones.
  target_compile_options(xfer_objects PRIVATE --coverage -fprofile-update=atomic)
  set_source_files_properties(core/staging/cpu_copy.c core/staging/cpu_walk.c
                              PROPERTIES COMPILE_OPTIONS -fprofile-update=single)
endif()

# nodelete: worker threads may still be asleep in the library's code after a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/xfer.map)
target_link_options(xfer PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete
                                 LINKER:-Bsymbolic-functions)
set_target_properties(xfer PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LINK_DEPENDS ${exports})
