add_driver_test_program(xfer_conformance
  bad_shapes.c batches.c buffers.c copies.c devices.c far.c fences.c fills.c freeing.c kernels.c
  layouts.c lifetime.c main.c maps.c ordering.c pitches.c pools.c refusals.c scratch.c sizes.c
  staging.c strided.c strided_fills.c strided_maps.c threads.c views.c)

# Sanitizers are slow on the bytes, so they get each device's whole suite once, and for the other
# settings the tests that those bear on. The longest copies would show ThreadSanitizer nothing new.
if(CMAKE_C_FLAGS MATCHES -fsanitize=)
  set(tests_for_settings ordering threads *_64_kib *_chunk_edges *_chosen_route *_backlog_*)
endif()
if(CMAKE_C_FLAGS MATCHES -fsanitize=thread)
  set(tests_for_devices ^large_copies_* ^*_the_ring_* ^*_several_chunks)
endif()

# Registers conformance.<device>, and conformance.<device>.<setting> for each of SETTINGS.
function(add_conformance device)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENV;SETTINGS")
  set(direct XFER_STRATEGY=direct)
  set(staged XFER_STRATEGY=staged)
  set(one_thread XFER_THREADS=1)
  set(one_thread_staged ${one_thread} ${staged})
  set(eight_threads XFER_THREADS=8)
  set(tiny_ring XFER_STAGING_MIB=2)
  set(no_ring XFER_STAGING_MIB=0)

  add_driver_test(conformance.${device} LABEL conformance
                  COMMAND xfer_conformance ${tests_for_devices} ENV ${arg_ENV})
  foreach(setting IN LISTS arg_SETTINGS)
    add_driver_test(conformance.${device}.${setting} LABEL conformance
                    COMMAND xfer_conformance ${tests_for_settings} ENV ${arg_ENV} ${${setting}})
  endforeach()
endfunction()

set(all_settings direct staged one_thread one_thread_staged eight_threads tiny_ring no_ring)
# With a single core, libxfer would not stage. A setting's own value comes later and wins.
set(threads XFER_THREADS=2)

add_conformance(host ENV XFER_DEFAULT_DEVICE=host SETTINGS one_thread eight_threads)

if(XFER_HAVE_OPENCL)
  target_sources(xfer_conformance PRIVATE opencl.c)
  add_dependencies(xfer_conformance opencl_layer)
  set(layer XFER_DEFAULT_DEVICE=opencl ${threads} ${opencl_layer_env})
  add_conformance(opencl ENV XFER_DEFAULT_DEVICE=opencl ${threads} SETTINGS staged)
  add_conformance(opencl_discrete ENV ${layer} OPENCL_LAYER_MODE=discrete SETTINGS ${all_settings})
  add_conformance(opencl_integrated ENV ${layer} OPENCL_LAYER_MODE=integrated SETTINGS staged)
endif()

if(XFER_HAVE_CUDA)
  target_sources(xfer_conformance PRIVATE cuda.c)
  add_dependencies(xfer_conformance fake_cuda fake_cuda_old)
  set(cuda XFER_DEFAULT_DEVICE=cuda ${threads} FAKE_CUDA_STRICT=1)
  set(fake ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
  add_conformance(fake_cuda ENV ${fake} SETTINGS ${all_settings})
  add_conformance(fake_cuda_old ENV ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}/old
                  SETTINGS direct staged)
  add_conformance(fake_cuda_no_register ENV ${fake} FAKE_CUDA_NO_REGISTER=1 SETTINGS staged)
  add_conformance(fake_cuda_no_memops ENV ${fake} FAKE_CUDA_NO_MEMOPS=1)
endif()
