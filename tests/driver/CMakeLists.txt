# It runs none of libxfer's code, so the sanitizers have nothing to find in it.
if(NOT XFER_HAVE_CUDA OR CMAKE_C_FLAGS MATCHES -fsanitize=)
  return()
endif()

add_executable(cuda_behaviour captures.c contexts.c main.c memory.c streams.c)
target_link_libraries(cuda_behaviour PRIVATE xfer_driver_headers Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(cuda_behaviour fake_cuda)
add_driver_test(driver.fake_cuda COMMAND cuda_behaviour 5000 LABEL mock
                ENV LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
