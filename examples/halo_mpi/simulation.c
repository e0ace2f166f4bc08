/* The turns, the timing and the report. */
#include "simulation.h"

#include "check.h"
#include "clock.h"
#include "report.h"

#include <stdlib.h>

enum { TURN_STEPS = 10, WARM_UP_STEPS = 2 };

/* What is timed in a step. */
enum { DOWN, UP, TRANSFERS, MESSAGES, STEP, FIGURES };

typedef struct {
    block *block;
    float *edges[FACES], *ghosts[FACES]; /* From malloc. */
    double *seconds[WAYS][FIGURES];      /* For each step that was taken that way. */
    unsigned taken[WAYS];
} simulation;

static bool allocate(simulation *s, unsigned steps)
{
    bool ok = true;
    for (int face = 0; ok && face < FACES; face++) {
        size_t bytes = cells_in(s->block->edges.boxes[face].extent) * sizeof(float);
        s->edges[face] = malloc(bytes);
        s->ghosts[face] = malloc(bytes);
        ok = s->edges[face] && s->ghosts[face];
    }
    for (way w = 0; w < WAYS; w++)
        for (int figure = 0; ok && figure < FIGURES; figure++) {
            s->seconds[w][figure] = calloc(steps, sizeof(double));
            ok = s->seconds[w][figure] != NULL;
        }
    return ok || FAIL("no host memory for %u steps", steps);
}

static void release(simulation *s)
{
    for (int face = 0; face < FACES; face++) {
        free(s->edges[face]);
        free(s->ghosts[face]);
    }
    for (way w = 0; w < WAYS; w++)
        for (int figure = 0; figure < FIGURES; figure++)
            free(s->seconds[w][figure]);
}

/* Moves six faces, and waits until they have arrived. */
static bool transfer(const block *b, way w, float *const host[FACES], bool upload)
{
    if (w == BATCHES)
        return (upload ? block_upload_ghosts : block_download_edges)(b, b->transfer) &&
               xfer_ok(xfer_queue_wait(b->transfer));
    const box *boxes = upload ? b->ghosts.boxes : b->edges.boxes;
    return b->backend->copy_faces(
        &(driver_copies){b->transfer, b->present, &b->layout, boxes, host, upload});
}

/* The barriers keep the kernel of a rank that shares this device out of the transfers' time. */
static bool step_in_sequence(const simulation *s, way w, double seconds[FIGURES])
{
    block *b = s->block;
    float *const *edges = w == DRIVER_MALLOC ? s->edges : b->edges.host;
    float *const *ghosts = w == DRIVER_MALLOC ? s->ghosts : b->ghosts.host;

    double start = now();
    if (!transfer(b, w, edges, false))
        return false;
    double downloaded = now();
    grid_exchange(b->grid, b->edges.boxes, edges, ghosts);
    double exchanged = now();
    if (!transfer(b, w, ghosts, true))
        return false;
    seconds[UP] = now() - exchanged;
    seconds[DOWN] = downloaded - start;
    seconds[TRANSFERS] = seconds[DOWN] + seconds[UP];
    seconds[MESSAGES] = exchanged - downloaded;

    MPI_Barrier(b->grid->comm);
    bool ok = block_step_with_ghosts_in_place(b);
    MPI_Barrier(b->grid->comm);
    return ok;
}

static bool take_step(const simulation *s, way w, double seconds[FIGURES])
{
    double start = now();
    bool ok = w == OVERLAPPED ? block_step(s->block) : step_in_sequence(s, w, seconds);
    seconds[STEP] = now() - start;
    return ok;
}

static bool warm_up(const simulation *s)
{
    double ignored[FIGURES];
    bool ok = true;
    for (way w = 0; w < WAYS; w++)
        for (int step = 0; ok && step < WARM_UP_STEPS; step++)
            ok = take_step(s, w, ignored);
    return ok;
}

static bool take_turns(simulation *s, unsigned steps)
{
    unsigned turn = steps / WAYS < TURN_STEPS ? steps / WAYS : TURN_STEPS;
    for (unsigned step = 0; step < steps; step++) {
        way w = step / turn % WAYS;
        if (step % turn == 0)
            MPI_Barrier(s->block->grid->comm);
        double seconds[FIGURES] = {0};
        if (!take_step(s, w, seconds))
            return false;
        for (int figure = 0; figure < FIGURES; figure++)
            s->seconds[w][figure][s->taken[w]] = seconds[figure];
        s->taken[w]++;
    }
    return true;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const simulation *s)
{
    const grid *g = s->block->grid;
    double mine[WAYS][FIGURES], us[WAYS][FIGURES];
    for (way w = 0; w < WAYS; w++)
        for (int figure = 0; figure < FIGURES; figure++) {
            qsort(s->seconds[w][figure], s->taken[w], sizeof(double), ascending);
            mine[w][figure] = 1e6 * s->seconds[w][figure][s->taken[w] / 2];
        }
    MPI_Allreduce(mine, us, WAYS * FIGURES, MPI_DOUBLE, MPI_MAX, g->comm);
    if (g->rank != 0)
        return;

    const char *call = s->block->backend->copy_call;
    printf("\n%-36s%10s%10s%10s%10s%10s\n", "us a step (the slowest median)", "down", "up",
           "down + up", "MPI", "step");
    printf("  %-22s%-12s%50.1f\n", "xfer_copy_batch", "overlapped", us[OVERLAPPED][STEP]);
    for (way w = BATCHES; w < WAYS; w++) {
        printf("  %-22s%-12s", w == BATCHES ? "xfer_copy_batch" : call,
               w == DRIVER_MALLOC ? "malloc" : "pinned");
        for (int figure = 0; figure < FIGURES; figure++)
            printf("%10.1f", us[w][figure]);
        putchar('\n');
    }
    printf("\nface transfers: libxfer is %.2f times as fast as %s with malloc buffers\n",
           us[DRIVER_MALLOC][TRANSFERS] / us[BATCHES][TRANSFERS], call);
}

bool simulate(block *b, const options *opts)
{
    simulation s = {.block = b};
    box mine = grid_block_of(b->grid, b->grid->rank);
    float *cells = initial_cells(&mine);
    bool ok = cells && allocate(&s, opts->steps) && block_load(b, cells) && warm_up(&s) &&
              block_load(b, cells) && take_turns(&s, opts->steps) && block_store(b, cells) &&
              (opts->unchecked || check_against_cpu(b->grid, cells, opts->steps));
    if (ok)
        report(&s);
    release(&s);
    free(cells);
    return ok;
}
