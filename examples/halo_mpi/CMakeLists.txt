find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "halo_mpi: off: it needs MPI")
  return()
endif()

add_example(halo_mpi block.c check.c grid.c main.c options.c simulation.c)
target_link_libraries(halo_mpi PRIVATE MPI::MPI_C)
