function(add_tracing_tests device)
  add_driver_test(conformance.${device}.tracing LABEL conformance
                  COMMAND xfer_conformance tracing* ENV ${ARGN})
endfunction()

add_tracing_tests(host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_OPENCL)
  add_tracing_tests(opencl XFER_DEFAULT_DEVICE=opencl ${threads})
  add_tracing_tests(opencl_discrete ${layer} OPENCL_LAYER_MODE=discrete)
endif()
if(XFER_HAVE_CUDA)
  add_tracing_tests(fake_cuda ${fake})
  add_tracing_tests(fake_cuda_staged ${fake} XFER_STRATEGY=staged)
endif()
