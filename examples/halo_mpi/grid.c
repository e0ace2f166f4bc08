#include "grid.h"

#include "report.h"

static bool choose_ranks(grid *g, const options *opts)
{
    if (!opts->grid[0]) {
        /* The most cuts go across z, whose faces are the nearest to contiguous. */
        int descending[AXES] = {0};
        MPI_Dims_create(g->count, AXES, descending);
        for (int axis = 0; axis < AXES; axis++)
            g->ranks[axis] = descending[AXES - 1 - axis];
        return true;
    }
    for (int axis = 0; axis < AXES; axis++)
        g->ranks[axis] = (int)opts->grid[axis];
    int wanted = g->ranks[0] * g->ranks[1] * g->ranks[2];
    return wanted == g->count ||
           (g->rank == 0 && FAIL("--grid asks for %d ranks, but there are %d", wanted, g->count));
}

static bool choose_size(grid *g, const options *opts)
{
    for (int axis = 0; axis < AXES; axis++) {
        size_t ranks = (size_t)g->ranks[axis];
        g->size[axis] = opts->size[0] ? opts->size[axis] : ranks * opts->block;
        if (g->size[axis] < ranks)
            return g->rank == 0 && FAIL("%zu cell(s) along %c are too few for %zu ranks",
                                        g->size[axis], "xyz"[axis], ranks);
    }
    return true;
}

bool grid_create(grid *out, const options *opts)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &out->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &out->count);
    if (!choose_ranks(out, opts) || !choose_size(out, opts))
        return false;

    const int periodic[AXES] = {true, true, true};
    MPI_Cart_create(MPI_COMM_WORLD, AXES, out->ranks, periodic, false, &out->comm);
    for (int face = 0; face < FACES; face += 2)
        MPI_Cart_shift(out->comm, face / 2, 1, &out->neighbour[face], &out->neighbour[face + 1]);
    return true;
}

void grid_destroy(grid *g)
{
    MPI_Comm_free(&g->comm);
}

box grid_block_of(const grid *g, int rank)
{
    int place[AXES];
    MPI_Cart_coords(g->comm, rank, AXES, place);
    box result;
    for (int axis = 0; axis < AXES; axis++) {
        size_t at = (size_t)place[axis], ranks = (size_t)g->ranks[axis];
        result.origin[axis] = g->size[axis] * at / ranks;
        result.extent[axis] = g->size[axis] * (at + 1) / ranks - result.origin[axis];
    }
    return result;
}

/* A message's tag is the face that it left through, which is the opposite of the one that it
 * arrives at. That tells the two apart where both neighbours along an axis are one rank. */
void grid_exchange(const grid *g, const box faces[FACES], float *const sent[FACES],
                   float *const received[FACES])
{
    MPI_Request requests[2 * FACES];
    for (int face = 0; face < FACES; face++)
        MPI_Irecv(received[face], (int)cells_in(faces[face].extent), MPI_FLOAT, g->neighbour[face],
                  face ^ 1, g->comm, &requests[face]);
    for (int face = 0; face < FACES; face++)
        MPI_Isend(sent[face], (int)cells_in(faces[face].extent), MPI_FLOAT, g->neighbour[face],
                  face, g->comm, &requests[FACES + face]);
    MPI_Waitall(2 * FACES, requests, MPI_STATUSES_IGNORE);
}
