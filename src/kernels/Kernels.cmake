# Sets kernel_sources to generated C files that hold the kernels for each backend that is on.
set(kernel_text ${CMAKE_CURRENT_LIST_DIR}/launch.h ${CMAKE_CURRENT_LIST_DIR}/kernels.cl)
set(kernel_sources)

function(xfer_embed name)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  list(JOIN ARGN "|" inputs)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${script} ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUTS=${inputs} -DOUTPUT=${name}.c -P ${script})
  set(kernel_sources ${kernel_sources} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c PARENT_SCOPE)
endfunction()

if(XFER_HAVE_OPENCL)
  xfer_embed(xf_kernels_source ${kernel_text})
endif()

if(XFER_NVCC)
  add_custom_command(OUTPUT kernels.fatbin DEPENDS ${kernel_text} VERBATIM
    COMMAND ${XFER_NVCC} -fatbin -arch=${XFER_CUDA_ARCH} -Wno-deprecated-gpu-targets -x cu
            -include ${kernel_text} -o kernels.fatbin)
  xfer_embed(xf_kernels_fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
elseif(XFER_HAVE_CUDA)
  xfer_embed(xf_kernels_fatbin)
endif()
