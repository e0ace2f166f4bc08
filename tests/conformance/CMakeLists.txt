add_driver_test_program(xfer_conformance
  buffers.c copies.c devices.c fences.c fills.c freeing.c lifetime.c main.c maps.c ordering.c
  pools.c refusals.c sizes.c staging.c threads.c)

# Registers conformance.<device>, which runs everything, and conformance.<device>.<setting> for
# each of SETTINGS, which runs the subjects that move bytes.
function(add_conformance device)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENV;SETTINGS")
  set(direct XFER_STRATEGY=direct)
  set(staged XFER_STRATEGY=staged)
  set(one_thread XFER_THREADS=1)
  set(eight_threads XFER_THREADS=8)
  set(tiny_ring XFER_STAGING_MIB=2)
  set(no_ring XFER_STAGING_MIB=0)

  add_driver_test(conformance.${device} COMMAND xfer_conformance LABEL conformance ENV ${arg_ENV})
  foreach(setting IN LISTS arg_SETTINGS)
    add_driver_test(conformance.${device}.${setting} LABEL conformance
                    COMMAND xfer_conformance ENV ${arg_ENV} ${${setting}})
  endforeach()
endfunction()

set(all_settings direct staged one_thread eight_threads tiny_ring no_ring)

add_conformance(host ENV XFER_DEFAULT_DEVICE=host SETTINGS one_thread eight_threads)

if(XFER_HAVE_OPENCL)
  target_sources(xfer_conformance PRIVATE opencl.c)
  add_dependencies(xfer_conformance opencl_layer)
  set(layer XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env})
  add_conformance(opencl ENV XFER_DEFAULT_DEVICE=opencl SETTINGS staged)
  add_conformance(opencl_discrete ENV ${layer} OPENCL_LAYER_MODE=discrete SETTINGS ${all_settings})
  add_conformance(opencl_integrated ENV ${layer} OPENCL_LAYER_MODE=integrated SETTINGS staged)
endif()

if(XFER_HAVE_CUDA)
  target_sources(xfer_conformance PRIVATE cuda.c)
  add_dependencies(xfer_conformance fake_cuda fake_cuda_old)
  set(cuda XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1)
  set(fake ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
  add_conformance(fake_cuda ENV ${fake} SETTINGS ${all_settings})
  add_conformance(fake_cuda_old ENV ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}/old
                  SETTINGS direct staged)
  add_conformance(fake_cuda_no_register ENV ${fake} FAKE_CUDA_NO_REGISTER=1 SETTINGS direct staged)
  add_conformance(fake_cuda_no_memops ENV ${fake} FAKE_CUDA_NO_MEMOPS=1)
endif()
