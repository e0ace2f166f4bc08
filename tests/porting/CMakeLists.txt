if(TARGET halo_mpi)
  find_package(MPI REQUIRED COMPONENTS C)
  add_library(spoil_message MODULE spoil_message.c)
  target_link_libraries(spoil_message PRIVATE MPI::MPI_C)

  add_executable(test_halo test_halo.c)
  target_link_libraries(test_halo PRIVATE example_harness)
  target_compile_definitions(test_halo PRIVATE
    EXAMPLE="$<TARGET_FILE:halo_mpi>" SPOIL_MESSAGE="$<TARGET_FILE:spoil_message>"
    MPIEXEC="${MPIEXEC_EXECUTABLE}" RANKS_FLAG="${MPIEXEC_NUMPROC_FLAG}")
  add_dependencies(test_halo halo_mpi spoil_message)

  # Open MPI in a container: as root, with more ranks than cores, and on this host alone.
  set(open_mpi
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
      OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
      OMPI_MCA_odls_base_sigkill_timeout=0 HWLOC_COMPONENTS=-gl,-opencl)
  # It leaks from plug-ins that it has unloaded by then, which no suppression can name.
  list(APPEND open_mpi LSAN_OPTIONS=detect_leaks=0)

  # add_halo_test(NAME ARGUMENTS [VARIABLE=VALUE...])
  function(add_halo_test name arguments)
    add_test(NAME porting.halo.${name} COMMAND test_halo ${arguments})
    set_tests_properties(porting.halo.${name} PROPERTIES LABELS examples TIMEOUT 300
                         SKIP_RETURN_CODE 77 ENVIRONMENT "${open_mpi};${ARGN}")
  endfunction()

  add_halo_test(host "refuses_*" XFER_DEFAULT_DEVICE=host)
  get_target_property(definitions halo_mpi COMPILE_DEFINITIONS)
  if(WITH_OPENCL IN_LIST definitions)
    add_halo_test(opencl "the_*" XFER_DEFAULT_DEVICE=opencl)
    add_halo_test(opencl_gpus "two_gpus_*" ${opencl_layer_env} OPENCL_LAYER_MODE=discrete
                  "POCL_DEVICES=pthread pthread" CUDA_VISIBLE_DEVICES=)
  endif()
  # cudart cannot run on the fake driver, so this needs a GPU and skips without one.
  if(WITH_CUDA IN_LIST definitions)
    add_halo_test(cuda "the_*;--if-present" XFER_DEFAULT_DEVICE=cuda)
  endif()
endif()

# A sanitized library needs its run-time, which pkg-config does not name.
if(XFER_INSTALL AND XFER_HAVE_CUDA AND CMAKE_CUDA_COMPILER AND
   NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  set(environment
      EXAMPLE=${PROJECT_SOURCE_DIR}/examples/port_cuda BUILD=${PROJECT_BINARY_DIR}
      WORK=${CMAKE_CURRENT_BINARY_DIR}/port_cuda LIBDIR=${CMAKE_INSTALL_LIBDIR}
      NVCC=${CMAKE_CUDA_COMPILER} CMAKE=${CMAKE_COMMAND} PKG_CONFIG=${PKG_CONFIG_EXECUTABLE})
  foreach(step build run)
    add_test(NAME porting.port_cuda.${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/port_cuda.sh ${step})
    set_tests_properties(porting.port_cuda.${step} PROPERTIES LABELS "examples;packaging"
                         TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
  endforeach()
  set_tests_properties(porting.port_cuda.build PROPERTIES FIXTURES_SETUP port_cuda)
  set_tests_properties(porting.port_cuda.run PROPERTIES FIXTURES_REQUIRED port_cuda)
endif()
