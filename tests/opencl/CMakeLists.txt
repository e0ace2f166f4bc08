add_driver_test_program(test_opencl layered.c main.c nvidia.c strided.c ../cuda/strided_work.c)
target_include_directories(test_opencl PRIVATE ../cuda)
target_link_libraries(test_opencl PRIVATE opencl_layer)

set(environment ${opencl_layer_env})
if(XFER_HAVE_CUDA)
  # The fake hides any real GPU, which would otherwise be the default device.
  add_dependencies(test_opencl fake_cuda)
  list(APPEND environment LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
foreach(subject layered nvidia strided)
  add_driver_test(opencl.${subject} COMMAND test_opencl ${subject} LABEL mock ENV ${environment})
endforeach()
