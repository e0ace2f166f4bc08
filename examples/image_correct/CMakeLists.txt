find_package(PNG 1.6 REQUIRED)

add_executable(image_correct
               backend_host.c correction.c image.c lane.c main.c options.c png_file.c stream.c)
target_link_libraries(image_correct PRIVATE xfer::xfer PNG::PNG Threads::Threads m)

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
  set_target_properties(image_correct PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  target_sources(image_correct PRIVATE backend_cuda.cu)
  target_compile_definitions(image_correct PRIVATE WITH_CUDA)
  # The C flags, such as a sanitizer's, belong on the link line too.
  set_target_properties(image_correct PROPERTIES LINKER_LANGUAGE C)
  message(STATUS "image_correct: CUDA kernel on (${architectures})")
else()
  message(STATUS "image_correct: CUDA kernel off: it needs the CUDA backend and a working nvcc")
endif()

if(XFER_HAVE_OPENCL)
  # Machines with a driver but no development package have only the versioned name.
  find_library(OpenCL_LIBRARY NAMES OpenCL libOpenCL.so.1
               PATHS ENV LD_LIBRARY_PATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(XFER_HAVE_OPENCL AND OpenCL_LIBRARY)
  file(READ kernel.h text HEX)
  string(REGEX REPLACE "(..)" "0x\\1," text "${text}")
  file(CONFIGURE OUTPUT kernel_text.inc CONTENT "${text}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel.h)

  target_sources(image_correct PRIVATE backend_opencl.c)
  target_compile_definitions(image_correct PRIVATE WITH_OPENCL)
  target_include_directories(image_correct SYSTEM PRIVATE
                             ${OpenCL_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(image_correct PRIVATE ${OpenCL_LIBRARY})
  message(STATUS "image_correct: OpenCL kernel on (${OpenCL_LIBRARY})")
else()
  message(STATUS "image_correct: OpenCL kernel off: it needs the OpenCL backend and libOpenCL")
endif()
