# Debian's Open MPI run-time brings an mpicc without its headers, on which FindMPI stops CMake.
execute_process(COMMAND mpicc -E -include mpi.h -x c /dev/null RESULT_VARIABLE mpicc_status
                OUTPUT_QUIET ERROR_QUIET)
if(MPI_HOME OR NOT mpicc_status EQUAL 1)
  find_package(MPI COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "halo_mpi: off: it needs MPI")
  return()
endif()

add_example(halo_mpi block.c check.c grid.c main.c options.c simulation.c)
target_link_libraries(halo_mpi PRIVATE MPI::MPI_C)
