/* Preloaded into halo_mpi, this changes one cell of the last rank's message number SPOIL_MESSAGE.
 */
#include <mpi.h>
#include <stdlib.h>

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static long sent;
    int rank, ranks;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &ranks);
    const char *chosen = getenv("SPOIL_MESSAGE");
    if (chosen && sent++ == strtol(chosen, NULL, 10) && rank == ranks - 1)
        ((float *)buf)[count - 1] += 0x1p-10f;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
