if(XFER_HAVE_CUDA)
  add_driver_test_program(test_registrations registrations.c)
  target_link_libraries(test_registrations PRIVATE fake_cuda)
  add_driver_test(foreign.registrations COMMAND test_registrations LABEL mock
                  ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
if(XFER_HAVE_OPENCL)
  add_driver_test_program(test_handles handles.c)
  target_link_libraries(test_handles PRIVATE opencl_layer)
  add_driver_test(foreign.handles COMMAND test_handles LABEL mock
                  ENV ${opencl_layer_env} OPENCL_LAYER_MODE=nvidia
                      LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()

# Python can load neither a sanitized library nor one for another machine.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES -fsanitize=)
  return()
endif()
find_program(XFER_PYTHON python3 DOC "A Python with NumPy 2.1 or later, for the DLPack tests")
execute_process(COMMAND ${XFER_PYTHON} -c "import numpy; numpy.ones(1).__dlpack__(max_version=(1, 0))"
                RESULT_VARIABLE no_numpy OUTPUT_QUIET ERROR_QUIET)
if(no_numpy)
  message(STATUS "libxfer: no Python with NumPy 2.1, so DLPack is not tested against it")
  return()
endif()

function(add_numpy_test name)
  add_driver_test(foreign.numpy.${name} LABEL conformance ENV ${ARGN}
                  COMMAND ${XFER_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/with_numpy.py
                          $<TARGET_FILE:xfer>)
endfunction()

add_numpy_test(host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_OPENCL)
  add_numpy_test(opencl XFER_DEFAULT_DEVICE=opencl)
endif()
if(XFER_HAVE_CUDA)
  add_numpy_test(fake_cuda XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1 FAKE_CUDA_DELAY_US=0
                 LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
