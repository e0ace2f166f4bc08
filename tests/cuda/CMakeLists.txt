add_driver_test_program(test_cuda capture.c double.c failures.c main.c selection.c two_gpus.c)
target_link_libraries(test_cuda PRIVATE fake_cuda)

foreach(subject double selection two_gpus failures capture)
  add_driver_test(cuda.${subject} COMMAND test_cuda ${subject} LABEL mock
                  ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endforeach()
