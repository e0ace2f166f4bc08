/* What it costs to ask for a plan, between views of libxfer's buffers. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"
#include "strided/shape.h"

#include <stdio.h>

enum { ROUNDS = 9 };
enum { CALLS = 256 }; /* In one sample, since a call takes little longer than reading the clock. */

typedef struct {
    xfer_view dst, src;
    xfer_plan plan;
} question;

static void run_block(void *context, side who, double *seconds)
{
    (void)who;
    question *q = context;
    xfer_status status = XFER_OK;
    double start = machine_now();
    for (int i = 0; i < CALLS && status == XFER_OK; i++)
        status = xfer_copy_plan(NULL, q->dst, q->src, &q->plan);
    *seconds = (machine_now() - start) / CALLS;
    succeeded(status);
}

static xfer_buffer *create_end(bench_session *session, const bench_box *box, xfer_kind kind,
                               bench_placement place, xfer_view *view)
{
    xfer_buffer *buffer = NULL;
    xfer_buffer_desc desc = {
        .kind = kind, .bytes = box_reach(box, place), .device = session->device};
    if (!succeeded(xfer_buffer_create(&desc, &buffer)))
        return NULL;
    *view = xfer_view_slice(xfer_view_of(buffer), 0, place.offset, desc.bytes - place.offset);
    if (box->extent.y > 1)
        *view = xfer_view_as_3d(*view, box->elem_size, box->extent, (ptrdiff_t)place.row_pitch,
                                (ptrdiff_t)place.slice_pitch);
    return buffer;
}

void run_planning(bench_session *session, const bench_case *which, bench_result *out)
{
    const bench_box *box = &which->box;
    question q = {0};
    xfer_buffer *dst = create_end(session, box, which->dst, box->dst, &q.dst);
    xfer_buffer *src = create_end(session, box, which->src, box->src, &q.src);
    measure_plan plan = measure_among_rivals(run_block, &q, 0, 1, ROUNDS);
    measurement found;
    if (dst && src && measure(&plan, session->options.seconds, &found)) {
        out->seconds.xfer = found.median.xfer;
        out->samples = found.samples;
        snprintf(out->route, sizeof out->route, "%s", xfer_strategy_name(q.plan.chosen.strategy));
    }
    xfer_free(src);
    xfer_free(dst);
}
