add_driver_test_program(test_opencl layered.c)
target_link_libraries(test_opencl PRIVATE opencl_layer)

set(environment ${opencl_layer_env})
if(XFER_HAVE_CUDA)
  # The fake hides any real GPU, which would otherwise be the default device.
  add_dependencies(test_opencl fake_cuda)
  list(APPEND environment LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
add_driver_test(opencl.layered COMMAND test_opencl LABEL mock ENV ${environment})
