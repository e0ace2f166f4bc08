if(NOT XFER_HAVE_CUDA AND NOT XFER_HAVE_OPENCL)
  return()
endif()

# libxfer's own objects, linked so that whatever they ask of libc or a driver passes the injector.
add_library(xfer_injected SHARED injector.c $<TARGET_OBJECTS:xfer_objects>)
target_link_libraries(xfer_injected PRIVATE xfer_driver_headers Threads::Threads ${CMAKE_DL_LIBS})
foreach(name malloc calloc realloc aligned_alloc free tsearch mmap munmap madvise pthread_create
             pthread_join xf_cuda_resolve xf_opencl_resolve)
  target_link_options(xfer_injected PRIVATE LINKER:--wrap=${name})
endforeach()

# It comes ahead of the libxfer that test_support brings, and so takes its place.
add_executable(test_faults main.c machines.c mishaps.c sweep.c workloads.c)
target_link_libraries(test_faults PRIVATE xfer_injected test_support)
set_target_properties(test_faults PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

if(XFER_HAVE_CUDA)
  target_sources(test_faults PRIVATE on_cuda.c)
  target_link_libraries(test_faults PRIVATE fake_cuda)
  add_driver_test(faults.cuda COMMAND test_faults LABEL mock
                  ENV XFER_DEFAULT_DEVICE=cuda:0 LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}
                      ${opencl_layer_env})
endif()
if(XFER_HAVE_OPENCL)
  target_sources(test_faults PRIVATE on_opencl.c)
  target_link_libraries(test_faults PRIVATE opencl_layer)
  add_driver_test(faults.opencl COMMAND test_faults LABEL mock
                  ENV XFER_DEFAULT_DEVICE=opencl:0 ${opencl_layer_env})
endif()
