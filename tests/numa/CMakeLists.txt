if(NOT XFER_HAVE_HWLOC)
  return()
endif()

add_driver_test_program(test_numa machine.c placement.c)
target_link_libraries(test_numa PRIVATE fake_cuda)
add_driver_test(numa.placement COMMAND test_numa placement LABEL mock
                ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})

# The loader stops at the first file with the name, and this one is no library.
set(no_hwloc ${CMAKE_CURRENT_BINARY_DIR}/no_hwloc)
file(WRITE ${no_hwloc}/libhwloc.so.15 "")
add_driver_test(numa.no_hwloc COMMAND test_numa no_hwloc LABEL mock
                ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}:${no_hwloc})
