# The second test lets probes and timings move the routes about under the other subjects.
function(add_policy_tests device)
  add_driver_test(conformance.${device}.plans LABEL conformance COMMAND xfer_conformance plans
                  ENV ${ARGN})
  add_driver_test(conformance.${device}.measured LABEL conformance
                  COMMAND xfer_conformance ordering threads small_shapes_* ENV ${ARGN} XFER_PROFILE=)
endfunction()

add_policy_tests(host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_OPENCL)
  add_policy_tests(opencl XFER_DEFAULT_DEVICE=opencl)
endif()
if(XFER_HAVE_CUDA AND XFER_NVCC)
  add_policy_tests(fake_cuda ${fake} FAKE_CUDA_DELAY_US=10)
endif()
