/* Small pieces, scattered in another order on each side. The case's box gives their size and
 * number, and its row pitch is the cell in which each lies. Neither side's arrays are timed. */
#include "families.h"
#include "problem.h"
#include "strided/contest.h"
#include "strided/shape.h"

#include <stdlib.h>

enum { SEED = 1 };
enum { DST, SRC, ENDS };

typedef struct {
    size_t count, bytes; /* Of the pieces. */
    region_run *runs[ENDS];
    xfer_view *views[ENDS];
    raw_memory *places[ENDS];
    unsigned long long *addresses[ENDS];
    size_t *sizes;
} pieces;

static bool create(pieces *p)
{
    for (int end = 0; end < ENDS; end++) {
        p->runs[end] = checked_calloc(p->count, sizeof **p->runs);
        p->views[end] = checked_calloc(p->count, sizeof **p->views);
        p->places[end] = checked_calloc(p->count, sizeof **p->places);
        p->addresses[end] = checked_calloc(p->count, sizeof **p->addresses);
    }
    p->sizes = checked_calloc(p->count, sizeof *p->sizes);
    return problem_none();
}

static void destroy(pieces *p)
{
    for (int end = 0; end < ENDS; end++) {
        free(p->runs[end]);
        free(p->views[end]);
        free(p->places[end]);
        free(p->addresses[end]);
    }
    free(p->sizes);
}

static void list_entries(pieces *p, int end, const operand *for_xfer, const operand *for_driver)
{
    for (const region_run *run = p->runs[end]; run < p->runs[end] + p->count; run++) {
        size_t entry = run->index / p->bytes;
        p->views[end][entry] = arena_view(for_xfer->memory, for_xfer->base + run->offset, p->bytes);
        p->places[end][entry] = raw_at(for_driver->memory->raw, for_driver->base + run->offset);
        p->addresses[end][entry] = raw_address(p->places[end][entry]);
        p->sizes[entry] = p->bytes;
    }
}

static void move_with_xfer(const contest *c, const repeat *r)
{
    (void)r;
    const pieces *p = c->context;
    xfer_queue *queue = c->session->queue;
    if (succeeded(xfer_copy_batch(queue, p->views[DST], p->views[SRC], p->count)))
        succeeded(xfer_queue_wait(queue));
}

static void move_with_driver(const contest *c, const repeat *r)
{
    (void)r;
    const pieces *p = c->context;
    const baseline *driver = c->session->driver;
    if (c->which->style == BENCH_VS_BATCH_CALL)
        driver->copy_batch_async(
            &(raw_batch){p->addresses[DST], p->addresses[SRC], p->sizes, p->count, c->which->src});
    else
        for (size_t i = 0; i < p->count; i++)
            driver->copy_async(p->places[DST][i], p->places[SRC][i], p->bytes);
    driver->wait();
}

static void compare(bench_session *session, const bench_case *which, pieces *p, bench_result *out)
{
    dice d = dice_from(SEED);
    region dst = region_scattered(&d, &which->box, which->box.dst, PIECE_ALIGNMENT, p->runs[DST]);
    region src = region_scattered(&d, &which->box, which->box.src, PIECE_ALIGNMENT, p->runs[SRC]);
    contest c = contest_of(session, which);
    c.context = p;
    c.slot_bytes = 0; /* The entries are listed for one slot. */
    contest_enter(&c, SIDE_XFER, move_with_xfer, dst, src);
    contest_enter(&c, SIDE_DRIVER, move_with_driver, dst, src);
    if (!contest_prepare(&c))
        return;
    list_entries(p, DST, &c.lanes[SIDE_XFER].dst, &c.lanes[SIDE_DRIVER].dst);
    list_entries(p, SRC, &c.lanes[SIDE_XFER].src, &c.lanes[SIDE_DRIVER].src);
    contest_measure(&c, CONTEST_ROUNDS, session->options.seconds, out);
}

void run_batch(bench_session *session, const bench_case *which, bench_result *out)
{
    if (which->style == BENCH_VS_BATCH_CALL && !session->driver->copy_batch_async) {
        problem_set(BENCH_NOT_RUN, "the driver has no batch call");
        return;
    }
    pieces p = {.count = which->box.extent.y, .bytes = box_row_bytes(&which->box)};
    if (create(&p))
        compare(session, which, &p, out);
    destroy(&p);
}
