# Wrapped objects, graph capture, and copies between devices.
function(add_streams_test name subjects)
  add_driver_test(conformance.${name} LABEL conformance COMMAND xfer_conformance ${subjects}
                  ENV ${ARGN})
endfunction()

# Sanitizers are slow on the bytes, so they do without the variants.
string(REGEX MATCH -fsanitize= sanitized "${CMAKE_C_FLAGS}")

if(XFER_HAVE_OPENCL)
  add_streams_test(opencl.wrapped wrapped_opencl XFER_DEFAULT_DEVICE=opencl ${threads})
  add_streams_test(opencl_discrete.wrapped wrapped_opencl ${layer} OPENCL_LAYER_MODE=discrete)
  if(NOT sanitized)
    add_streams_test(opencl_discrete.across across ${layer} OPENCL_LAYER_MODE=discrete)
  endif()
endif()

if(XFER_HAVE_CUDA)
  add_streams_test(fake_cuda.wrapped wrapped_cuda ${fake})
  add_streams_test(fake_cuda.graphs graphs_cuda ${fake})
  # The other devices are the second fake GPU, and OpenCL's.
  add_streams_test(fake_cuda.across across ${fake} ${opencl_layer_env} OPENCL_LAYER_MODE=discrete)
  if(NOT sanitized)
    add_streams_test(fake_cuda_no_peers.across across ${fake} FAKE_CUDA_NO_PEERS=1)
    add_streams_test(fake_cuda_no_kernels.graphs graphs_cuda ${prompt} FAKE_CUDA_NO_KERNELS=1)
    add_streams_test(fake_cuda_old.wrapped wrapped_cuda ${cuda}
                     LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}/old)
  endif()
endif()
