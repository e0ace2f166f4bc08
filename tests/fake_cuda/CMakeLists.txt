set_source_files_properties(kernels.c PROPERTIES
                            COMPILE_OPTIONS "-fno-strict-aliasing;-Wno-unknown-pragmas")

function(add_fake_cuda target folder old)
  add_library(${target} SHARED capture.c context.c copy.c driver.c engine.c graph.c kernels.c lock.c
                               memory.c stream.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${XFER_CUDA_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE FAKE_CUDA_OLD=${old})
  # ThreadSanitizer reports false races when a detached thread frees another's dynamic TLS.
  target_compile_options(${target} PRIVATE -ftls-model=initial-exec)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  # Its threads and its exit handler outlive a dlclose.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${folder} C_VISIBILITY_PRESET hidden)
endfunction()

add_fake_cuda(fake_cuda ${XFER_FAKE_CUDA_DIR} 0)
add_fake_cuda(fake_cuda_old ${XFER_FAKE_CUDA_DIR}/old 1)
