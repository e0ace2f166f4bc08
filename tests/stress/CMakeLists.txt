add_driver_test_program(xfer_stress actor.c haul.c main.c operations.c things.c worker.c)

function(add_stress name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENV;OPTIONS")
  if(CMAKE_C_FLAGS MATCHES -fsanitize=)
    set(size operations=1000 megabytes=30 thing_kib=256 phases=2)
  endif()
  add_driver_test(stress.${name} LABEL stress COMMAND xfer_stress ${size} ${arg_OPTIONS}
                  ENV XFER_THREADS=2 XFER_PROFILE=default ${arg_ENV})
endfunction()

add_stress(host ENV XFER_DEFAULT_DEVICE=host)

if(XFER_HAVE_OPENCL)
  target_sources(xfer_stress PRIVATE raw_opencl.c ${PROJECT_SOURCE_DIR}/bench/baseline/nvml.c)
  target_include_directories(xfer_stress PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  add_dependencies(xfer_stress opencl_layer)
  set(layer XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env})
  add_stress(opencl ENV XFER_DEFAULT_DEVICE=opencl)
  add_stress(opencl_discrete ENV ${layer} OPENCL_LAYER_MODE=discrete)
  add_stress(opencl_nvidia ENV ${layer} OPENCL_LAYER_MODE=nvidia)
endif()

if(XFER_HAVE_CUDA)
  target_sources(xfer_stress PRIVATE raw_cuda.c)
  add_dependencies(xfer_stress fake_cuda)
  set(fake XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1 FAKE_CUDA_DELAY_US=20
      LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
  add_stress(fake_cuda ENV ${fake})
  add_stress(fake_cuda.measured OPTIONS probes=1 ENV ${fake} XFER_PROFILE= XFER_TEST_SEED=2)
endif()
