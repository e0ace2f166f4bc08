# Finds what the examples' kernels need, and defines add_example().

add_library(example_common STATIC common/arguments.c common/leases.c common/trial.c)
target_include_directories(example_common PUBLIC common)
target_link_libraries(example_common PUBLIC xfer::xfer)

if(XFER_HAVE_CUDA)
  # check_language() looks on PATH, where the toolkit that was found may not be.
  if(CUDAToolkit_NVCC_EXECUTABLE AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(XFER_HAVE_CUDA AND CMAKE_CUDA_COMPILER)
  set(later "")
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for each generation that this nvcc knows, and PTX for any other.
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+" known "${known}")
    list(FILTER known INCLUDE REGEX "^(60|70|75|80|90|100|120)$")
    # Only the oldest goes through CMake's compiler checks, which are slow.
    list(POP_FRONT known CMAKE_CUDA_ARCHITECTURES)
    list(TRANSFORM known APPEND -real OUTPUT_VARIABLE later)
  endif()
  enable_language(CUDA)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES} ${later})
endif()

if(XFER_HAVE_OPENCL)
  # Machines with a driver but no development package have only the versioned name.
  find_library(OpenCL_LIBRARY NAMES OpenCL libOpenCL.so.1
               PATHS ENV LD_LIBRARY_PATH ${CUDAToolkit_LIBRARY_DIR})
endif()

# Writes the bytes of these files, one after another, as a C initialiser.
function(embed_text output)
  set(bytes "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
    string(APPEND bytes "${hex}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${bytes}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()

# add_example(NAME SOURCE...)
#
# The calling folder also holds backend_cuda.cu, backend_opencl.c and, if it has a kernel, kernel.h.
# Each backend that can be built is added, and WITH_CUDA or WITH_OPENCL is defined for it.
function(add_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE example_common)

  if(XFER_HAVE_CUDA AND CMAKE_CUDA_COMPILER)
    target_sources(${name} PRIVATE backend_cuda.cu)
    target_compile_definitions(${name} PRIVATE WITH_CUDA)
    # The C flags, such as a sanitizer's, belong on the link line too.
    set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES "${architectures}"
                          LINKER_LANGUAGE C)
    message(STATUS "${name}: CUDA kernel on (${architectures})")
  else()
    message(STATUS "${name}: CUDA kernel off: it needs the CUDA backend and a working nvcc")
  endif()

  if(XFER_HAVE_OPENCL AND OpenCL_LIBRARY)
    target_sources(${name} PRIVATE backend_opencl.c)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/kernel.h)
      set(common ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
      embed_text(kernel_text.inc ${common}/dialect.h kernel.h)
      target_sources(${name} PRIVATE ${common}/opencl_support.c)
    endif()
    target_compile_definitions(${name} PRIVATE WITH_OPENCL)
    target_include_directories(${name} SYSTEM PRIVATE
                               ${OpenCL_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE ${OpenCL_LIBRARY})
    message(STATUS "${name}: OpenCL kernel on (${OpenCL_LIBRARY})")
  else()
    message(STATUS "${name}: OpenCL kernel off: it needs the OpenCL backend and libOpenCL")
  endif()
endfunction()
