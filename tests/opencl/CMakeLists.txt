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

# The subjects that NVIDIA's habits bear on.
add_driver_test(conformance.opencl_nvidia LABEL conformance
                COMMAND xfer_conformance copies fills fences ordering freeing
                        a_span_keeps_* waiting_in_the_queue_*
                ENV ${opencl_layer_env} OPENCL_LAYER_MODE=nvidia XFER_DEFAULT_DEVICE=opencl
                    XFER_THREADS=2)
