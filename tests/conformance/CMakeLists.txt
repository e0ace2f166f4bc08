# A file whose name ends in a backend's needs that backend.
file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT XFER_HAVE_CUDA)
  list(FILTER sources EXCLUDE REGEX "cuda\.c$")
endif()
if(NOT XFER_HAVE_OPENCL)
  list(FILTER sources EXCLUDE REGEX "opencl\.c$")
endif()
add_driver_test_program(xfer_conformance ${sources})

# The longest copies are half of the time. A driver that only lacks a feature does without them, as
# do most settings, and they would show ThreadSanitizer nothing new. Sanitizers are slow on the
# bytes, so they give a setting only the tests that it bears on.
set(tests_for_variants ^large_copies_* ^*_the_ring_* ^*_several_chunks ^far)
set(tests_for_settings ${tests_for_variants} ^lifetime ^buffers ^refusals)
if(CMAKE_C_FLAGS MATCHES -fsanitize=)
  set(tests_for_settings ordering threads *_64_kib *_chunk_edges *_chosen_route *_backlog_*)
  set(tests_for_staging ${tests_for_settings})
endif()
if(CMAKE_C_FLAGS MATCHES -fsanitize=thread)
  set(tests_for_devices ${tests_for_variants})
  set(tests_for_variants ordering freeing threads)
endif()

# The strided subjects are registered apart, so that each configuration gets only what it bears on.
set(strided_all views pitches kernels strided layouts batches strided_fills strided_acquires bad_shapes)
set(strided_brief kernels small_shapes_* random_mixes_of_* a_box_takes_*)
set(strided_routes ${strided_brief} layouts ^a_million_rows small_pieces_* fills_of_random_*)
set(strided_threads large_shapes_* a_million_rows)
set(strided_scratch scratch)
set(strided_batches random_mixes_of_* *_one_list) # The driver has lists only without registration.
# So are those that the files included at the end register.
set(not_strided ${strided_all} ${strided_scratch} plans placements mirrors mirror_model wrapped_cuda
    wrapped_opencl graphs_cuda across pins wrapped_memory tensors tracing*)
list(TRANSFORM not_strided PREPEND ^)
if(CMAKE_C_FLAGS MATCHES -fsanitize=)
  set(strided_routes ${strided_brief})
  if(CMAKE_C_FLAGS MATCHES -fsanitize=thread)
    set(strided_all ${strided_brief} interleaved_* small_pieces_* *_freed_straight_after_*)
    unset(strided_routes)
  endif()
  unset(strided_brief)
  unset(strided_threads)
  unset(strided_scratch)
endif()

# Registers conformance.<device>, and conformance.<device>.<setting> for each of SETTINGS. Each of
# STRIDED is <setting>:<list>, and registers conformance.<device>.<setting>.strided_<list>.
function(add_conformance device)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STRIDED_ONLY;VARIANT" "" "ENV;SETTINGS;STRIDED")
  set(auto XFER_STRATEGY=auto)
  set(direct XFER_STRATEGY=direct)
  set(staged XFER_STRATEGY=staged)
  set(kernel XFER_STRATEGY=kernel)
  set(one_thread XFER_THREADS=1)
  set(one_thread_staged ${one_thread} ${staged})
  set(eight_threads XFER_THREADS=8)
  set(tiny_ring XFER_STAGING_MIB=2)
  set(no_ring XFER_STAGING_MIB=0)

  if(arg_VARIANT)
    set(tests_for_devices ${tests_for_variants})
    set(tests_for_staging ${tests_for_settings})
  endif()
  if(NOT arg_STRIDED_ONLY)
    add_driver_test(conformance.${device} LABEL conformance
                    COMMAND xfer_conformance ${tests_for_devices} ${not_strided} ENV ${arg_ENV})
  endif()
  foreach(setting IN LISTS arg_SETTINGS)
    set(tests ${tests_for_settings})
    if(setting MATCHES "^(staged|tiny_ring)$")
      set(tests ${tests_for_staging})
    endif()
    add_driver_test(conformance.${device}.${setting} LABEL conformance
                    COMMAND xfer_conformance ${tests} ${not_strided}
                    ENV ${arg_ENV} ${${setting}})
  endforeach()
  foreach(choice IN LISTS arg_STRIDED)
    string(REGEX MATCH "(.*):(.*)" choice ${choice})
    if(strided_${CMAKE_MATCH_2})
      add_driver_test(conformance.${device}.${CMAKE_MATCH_1}.strided_${CMAKE_MATCH_2}
                      LABEL conformance COMMAND xfer_conformance ${strided_${CMAKE_MATCH_2}}
                      ENV ${arg_ENV} ${${CMAKE_MATCH_1}})
    endif()
  endforeach()
endfunction()

set(all_settings direct staged one_thread one_thread_staged eight_threads tiny_ring no_ring)
# With a single core, libxfer would not stage. A setting's own value comes later and wins.
set(threads XFER_THREADS=2)

add_conformance(host ENV XFER_DEFAULT_DEVICE=host SETTINGS one_thread eight_threads
                STRIDED auto:all)

if(XFER_HAVE_OPENCL)
  add_dependencies(xfer_conformance opencl_layer)
  set(layer XFER_DEFAULT_DEVICE=opencl ${threads} ${opencl_layer_env})
  add_conformance(opencl ENV XFER_DEFAULT_DEVICE=opencl ${threads} SETTINGS staged
                  STRIDED auto:routes)
  add_conformance(opencl_discrete ENV ${layer} OPENCL_LAYER_MODE=discrete SETTINGS ${all_settings}
                  STRIDED auto:all direct:brief staged:brief kernel:routes no_ring:brief)
  add_conformance(opencl_integrated VARIANT ENV ${layer} OPENCL_LAYER_MODE=integrated
                  SETTINGS staged STRIDED auto:brief)

  # The subjects that NVIDIA's habits bear on.
  add_driver_test(conformance.opencl_nvidia LABEL conformance
                  COMMAND xfer_conformance buffers pools copies fills fences ordering freeing opencl
                          short_blocking_* a_span_keeps_* waiting_in_the_queue_* small_pieces_*
                  ENV ${layer} OPENCL_LAYER_MODE=nvidia)

  find_program(XFER_OCLGRIND_KERNEL oclgrind-kernel)
  find_library(XFER_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind)
  if(NOT XFER_OCLGRIND_KERNEL OR NOT XFER_OCLGRIND_ICD)
    message(STATUS "libxfer: no Oclgrind, so the kernels are not checked for races")
  elseif(NOT CMAKE_C_FLAGS MATCHES -fsanitize=)
    add_driver_test(conformance.oclgrind LABEL conformance
                    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind.sh $<TARGET_FILE:xfer_conformance>
                            ${XFER_OCLGRIND_ICD} ${XFER_OCLGRIND_KERNEL})
  endif()
endif()

if(XFER_HAVE_CUDA)
  add_dependencies(xfer_conformance fake_cuda fake_cuda_old)
  set(cuda XFER_DEFAULT_DEVICE=cuda ${threads} FAKE_CUDA_STRICT=1)
  set(fake ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
  if(XFER_NVCC)
    set(with_kernels kernel:routes kernel:scratch)
  endif()
  add_conformance(fake_cuda ENV ${fake} SETTINGS ${all_settings}
                  STRIDED auto:all staged:routes ${with_kernels} eight_threads:threads
                          tiny_ring:brief)
  if(NOT CMAKE_C_FLAGS MATCHES -fsanitize=)
    add_driver_test(conformance.fake_cuda.far LABEL conformance COMMAND xfer_conformance far
                    ENV ${fake} FAKE_CUDA_MEMORY_MIB=8192 FAKE_CUDA_DELAY_US=0)
  endif()
  # Without kernels there are many driver calls, and their delays would be most of the time.
  set(prompt ${fake} FAKE_CUDA_DELAY_US=0)
  add_conformance(fake_cuda ENV ${prompt} STRIDED_ONLY STRIDED direct:brief)
  add_conformance(fake_cuda_old VARIANT ENV ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}/old
                  SETTINGS direct staged)
  add_conformance(fake_cuda_no_register VARIANT ENV ${fake} FAKE_CUDA_NO_REGISTER=1
                  SETTINGS staged STRIDED auto:batches)
  add_conformance(fake_cuda_no_memops VARIANT ENV ${fake} FAKE_CUDA_NO_MEMOPS=1 STRIDED auto:brief)
  add_conformance(fake_cuda_no_kernels ENV ${prompt} FAKE_CUDA_NO_KERNELS=1 STRIDED_ONLY
                  STRIDED auto:brief)
endif()

foreach(area policy access streams foreign tracing)
  include(${area}.cmake)
endforeach()
