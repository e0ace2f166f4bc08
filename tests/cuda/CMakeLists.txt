add_driver_test_program(test_cuda abandoned.c capture.c contexts.c double.c early_reads.c
                        failures.c main.c mirrors.c probes.c selection.c strided.c strided_work.c two_gpus.c)
target_link_libraries(test_cuda PRIVATE fake_cuda)
target_compile_definitions(test_cuda PRIVATE TEST_HAS_KERNELS=$<BOOL:${XFER_NVCC}>)

foreach(subject double selection two_gpus failures abandoned capture strided mirrors probes
                early_reads)
  add_driver_test(cuda.${subject} COMMAND test_cuda ${subject} LABEL mock
                  ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endforeach()
if(XFER_HAVE_OPENCL)
  add_dependencies(test_cuda opencl_layer)
endif()
add_driver_test(cuda.contexts COMMAND test_cuda contexts LABEL mock
                ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR} ${opencl_layer_env}
                    OPENCL_LAYER_MODE=discrete)
