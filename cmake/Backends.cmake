# Sets XFER_HAVE_CUDA and XFER_HAVE_OPENCL. Only headers are needed: drivers load at run time.
set(XFER_HAVE_CUDA 0)
set(XFER_HAVE_OPENCL 0)

if(XFER_WITH_CUDA)
  find_package(CUDAToolkit QUIET)
  find_path(XFER_CUDA_INCLUDE_DIR cuda.h HINTS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH
            DOC "The folder with cuda.h")
endif()
if(XFER_WITH_CUDA AND XFER_CUDA_INCLUDE_DIR)
  set(XFER_HAVE_CUDA 1)
  message(STATUS "libxfer: CUDA backend on (headers in ${XFER_CUDA_INCLUDE_DIR})")
elseif(XFER_WITH_CUDA)
  message(STATUS "libxfer: CUDA backend off: no CUDA toolkit found (set CUDAToolkit_ROOT)")
else()
  message(STATUS "libxfer: CUDA backend off: XFER_WITH_CUDA is OFF")
endif()

if(XFER_WITH_OPENCL)
  find_path(OpenCL_INCLUDE_DIR CL/cl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(XFER_WITH_OPENCL AND OpenCL_INCLUDE_DIR)
  set(XFER_HAVE_OPENCL 1)
  message(STATUS "libxfer: OpenCL backend on (headers in ${OpenCL_INCLUDE_DIR})")
elseif(XFER_WITH_OPENCL)
  message(STATUS "libxfer: OpenCL backend off: CL/cl.h not found (install opencl-headers)")
else()
  message(STATUS "libxfer: OpenCL backend off: XFER_WITH_OPENCL is OFF")
endif()

# libxfer's CUDA kernels need nvcc, and a host compiler that it accepts.
set(XFER_CUDA_ARCH all-major CACHE STRING "nvcc's -arch for libxfer's kernels")
set(XFER_NVCC "")
if(XFER_HAVE_CUDA)
  file(WRITE ${PROJECT_BINARY_DIR}/nvcc-check.cu "")
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=${XFER_CUDA_ARCH} nvcc-check.cu
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE nvcc_failed
                  OUTPUT_QUIET ERROR_VARIABLE nvcc_said)
  if(nvcc_failed)
    message(STATUS "libxfer: CUDA kernels off: no working nvcc (${nvcc_failed}) ${nvcc_said}")
  else()
    set(XFER_NVCC ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
endif()
