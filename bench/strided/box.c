/* Copies and fills of boxes, and copies of whole pitched volumes. */
#include "strided/box.h"

#include "families.h"
#include "problem.h"
#include "strided/shape.h"

static xfer_view box_view(const bench_box *box, region_site site, bench_placement place)
{
    return xfer_view_as_3d(site_view(site), box->elem_size, box->extent, (ptrdiff_t)place.row_pitch,
                           (ptrdiff_t)place.slice_pitch);
}

/* Making the views is part of what a copy costs. */
void move_box_with_xfer(const contest *c, const repeat *r)
{
    const bench_box *box = &c->which->box;
    contest_copy(c, box_view(box, r->dst, box->dst), box_view(box, r->src, box->src));
}

static raw_box raw_box_at(region_site site, bench_placement place)
{
    return (raw_box){site_raw(site), place.row_pitch, place.slice_pitch};
}

static void copy_with_driver(const contest *c, const repeat *r, const bench_box *box)
{
    const baseline *driver = c->session->driver;
    driver->copy_box_async(raw_box_at(r->dst, box->dst), raw_box_at(r->src, box->src),
                           (xfer_dim3){box_row_bytes(box), box->extent.y, box->extent.z});
    driver->wait();
}

static void move_box_with_driver(const contest *c, const repeat *r)
{
    copy_with_driver(c, r, &c->which->box);
}

contest box_contest(bench_session *session, const bench_case *which)
{
    const bench_box *box = &which->box;
    region dst = region_of_box(box, box->dst), src = region_of_box(box, box->src);
    /* No application would hand the driver contiguous memory row by row. */
    bool linear = box_is_packed(box, box->dst) && box_is_packed(box, box->src);
    contest c = contest_of(session, which);
    contest_enter(&c, SIDE_XFER, move_box_with_xfer, dst, src);
    contest_enter(&c, SIDE_DRIVER, linear ? move_plain_with_driver : move_box_with_driver, dst,
                  src);
    return c;
}

void run_box(bench_session *session, const bench_case *which, bench_result *out)
{
    contest c = box_contest(session, which);
    if (which->family == BENCH_NARROW || which->family == BENCH_WIDE)
        contest_enter_reference(&c, OWNER_DRIVER);
    contest_run(&c, out);
}

static void move_volume_with_xfer(const contest *c, const repeat *r)
{
    contest_copy(c, xfer_view_of(r->dst.memory->buffer), xfer_view_of(r->src.memory->buffer));
}

/* The context is the box with the driver's pitches. */
static void move_volume_with_driver(const contest *c, const repeat *r)
{
    copy_with_driver(c, r, c->context);
}

/* Allocates one end of a lane. `place` goes in with libxfer's pitch, if that is known yet. */
static void create_volume(const contest *c, arena_owner owner, bench_placement *place,
                          arena *memory, operand *end)
{
    const bench_box *box = &c->which->box;
    if (!problem_none() || !arena_create_pitched(c->session, owner, box->elem_size, box->extent,
                                                 &place->row_pitch, memory))
        return;
    place->slice_pitch = place->row_pitch * box->extent.y;
    *end = (operand){.where = region_of_box(box, *place), .memory = memory};
    end->where.bytes = memory->bytes;
}

void run_volume(bench_session *session, const bench_case *which, bench_result *out)
{
    bench_box box = which->box;
    arena volumes[OWNER_COUNT][2] = {0};
    contest c = contest_of(session, which);
    c.context = &box;
    contest_enter_reference(&c, OWNER_DRIVER);
    contest_enter(&c, SIDE_XFER, move_volume_with_xfer, (region){0}, (region){0});
    contest_enter(&c, SIDE_DRIVER, move_volume_with_driver, (region){0}, (region){0});
    for (lane *l = &c.lanes[SIDE_XFER]; l <= &c.lanes[SIDE_DRIVER]; l++) {
        create_volume(&c, l->owner, &box.dst, &volumes[l->owner][0], &l->dst);
        create_volume(&c, l->owner, &box.src, &volumes[l->owner][1], &l->src);
    }
    if (problem_none())
        contest_run(&c, out);
    for (int owner = 0; owner < OWNER_COUNT; owner++) {
        arena_release(&volumes[owner][0]);
        arena_release(&volumes[owner][1]);
    }
}

static void fill_with_xfer(const contest *c, const repeat *r)
{
    const bench_case *which = c->which;
    xfer_queue *queue = c->session->queue;
    xfer_view dst = box_view(&which->box, r->dst, which->box.dst);
    if (which->style == BENCH_BLOCKING)
        succeeded(xfer_fill(dst, &r->data.first, which->pattern_bytes));
    else if (succeeded(xfer_fill_async(queue, dst, &r->data.first, which->pattern_bytes)))
        succeeded(xfer_queue_wait(queue));
}

/* The box has one slice. An API with no 2D fill needs a call for each row. */
static void fill_with_driver(const contest *c, const repeat *r)
{
    const baseline *driver = c->session->driver;
    const bench_box *box = &c->which->box;
    size_t period = c->which->pattern_bytes;
    raw_box dst = raw_box_at(r->dst, box->dst);
    xfer_dim2 extent = {box_row_bytes(box), box->extent.y};
    if (driver->fill_rows_async)
        driver->fill_rows_async(dst, &r->data.first, period, extent);
    else
        for (size_t y = 0; y < extent.y; y++)
            driver->fill_async(raw_at(dst.first, y * dst.row_pitch), &r->data.first, period,
                               extent.x);
    driver->wait();
}

void run_box_fill(bench_session *session, const bench_case *which, bench_result *out)
{
    region dst = region_of_box(&which->box, which->box.dst);
    contest c = contest_of(session, which);
    contest_enter(&c, SIDE_XFER, fill_with_xfer, dst, (region){0});
    contest_enter(&c, SIDE_DRIVER, fill_with_driver, dst, (region){0});
    contest_run(&c, out);
}
