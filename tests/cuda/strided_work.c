#include "strided_work.h"

#include "fixture.h"
#include "shapes.h"

#include <stdlib.h>
#include <string.h>

typedef enum { DEVICE, PINNED, PAGEABLE } home;

/* Each memory's first cell is the source of every copy, and each destination takes another. */
#define CELL (STRIDED_WORK_BYTES / 32)

enum { PIECES = 24, PIECE_PITCH = 1000 };

static const struct {
    home to, from;
} routes[] = {
    {DEVICE, PAGEABLE}, {PAGEABLE, DEVICE}, {DEVICE, PINNED}, {PINNED, DEVICE}, {DEVICE, DEVICE}};

/* A box, a column, a transpose and a flip. */
static const struct {
    xfer_view dst, src;
} shapes[] = {
    {{.elem_size = 2, .axes = 3, .extent = {50, 9, 7}, .stride = {2, 650, 6500}},
     {.elem_size = 2, .axes = 3, .extent = {50, 9, 7}, .stride = {2, 128, 1536}}},
    {{.elem_size = 4, .axes = 1, .extent = {700}, .stride = {28}},
     {.elem_size = 4, .axes = 1, .extent = {700}, .stride = {12}}},
    {{.elem_size = 2, .axes = 2, .extent = {33, 17}, .stride = {2, 70}},
     {.elem_size = 2, .axes = 2, .extent = {33, 17}, .stride = {40, 2}}},
    {{.elem_size = 3, .axes = 2, .extent = {301, 20}, .stride = {3, 1001}},
     {.elem_size = 3, .axes = 2, .extent = {301, 20}, .stride = {3, -903}}},
};

strided_work new_strided_work(void)
{
    return (strided_work){{[DEVICE] = new_memory(MEMORY_DEVICE, STRIDED_WORK_BYTES),
                           [PINNED] = new_memory(MEMORY_PINNED, STRIDED_WORK_BYTES / 4),
                           [PAGEABLE] = new_memory(MEMORY_GUARDED, STRIDED_WORK_BYTES / 4)},
                          .queue = new_queue()};
}

static size_t next_cell(strided_work *work, home where)
{
    return ++work->cells_used[where] * CELL;
}

static void note(strided_work *work, xfer_status status)
{
    work->status = status;
    require(status == XFER_OK || strncmp(xfer_last_error(), "xfer_", strlen("xfer_")) == 0);
}

static void copy_every_shape(strided_work *work, home to, home from, bool queued)
{
    for (size_t i = 0; i < COUNT(shapes) && work->status == XFER_OK; i++) {
        region dst = place(shapes[i].dst, work->memory[to], next_cell(work, to));
        region src = place(shapes[i].src, work->memory[from], i);
        expect_copy(dst, src);
        note(work, queued ? xfer_copy_async(work->queue, dst.view, src.view)
                          : xfer_copy(dst.view, src.view));
    }
}

static void fill_a_box(strided_work *work, home where, bool queued)
{
    static const uint8_t pattern[5] = "boxes";
    region dst = place(shapes[0].dst, work->memory[where], next_cell(work, where));
    expect_fill(dst, pattern, sizeof pattern);
    note(work, queued ? xfer_fill_async(work->queue, dst.view, pattern, sizeof pattern)
                      : xfer_fill(dst.view, pattern, sizeof pattern));
}

static void copy_a_batch(strided_work *work)
{
    xfer_view dst[COUNT(routes) * PIECES];
    xfer_view src[COUNT(dst)];
    size_t count = 0;
    for (size_t route = 0; route < COUNT(routes); route++) {
        size_t cell = next_cell(work, routes[route].to);
        for (size_t i = 0; i < PIECES; i++, count++) {
            xfer_view rows = {
                .elem_size = 1, .axes = 2, .extent = {1 + 13 * i, 1 + i % 3}, .stride = {1, 333}};
            region to = place(rows, work->memory[routes[route].to], cell + i * PIECE_PITCH);
            region from = place(rows, work->memory[routes[route].from], 7 * i);
            expect_copy(to, from);
            dst[count] = to.view;
            src[count] = from.view;
        }
    }
    note(work, xfer_copy_batch(work->queue, dst, src, count));
}

xfer_status run_strided_work(strided_work *work, bool queued)
{
    for (size_t route = 0; route < COUNT(routes); route++)
        copy_every_shape(work, routes[route].to, routes[route].from, queued);
    for (home where = DEVICE; where <= PAGEABLE && work->status == XFER_OK; where++)
        fill_a_box(work, where, queued);
    if (work->status == XFER_OK)
        copy_a_batch(work);
    if (work->status == XFER_OK)
        note(work, xfer_queue_wait(work->queue));
    return work->status;
}

void assert_strided_work_done(const strided_work *work)
{
    for (home where = DEVICE; where <= PAGEABLE; where++)
        assert_as_expected(work->memory[where]);
}

void check_strided_work(void)
{
    for (int queued = 0; queued < 2; queued++) {
        describe_case("%s, XFER_STRATEGY=%s", queued ? "queued" : "blocking",
                      setting("XFER_STRATEGY", "auto"));
        strided_work work = new_strided_work();
        assert_ok(run_strided_work(&work, queued));
        assert_strided_work_done(&work);
        fixture_clean_up();
    }
}

void check_thin_faces(void (*fail_transfer)(long nth))
{
    enum { SIDE = 256, MOST_CALLS = SIDE / 8 };
    region volume = new_region(MEMORY_DEVICE, packed(sizeof(float), (xfer_dim3){SIDE, SIDE, SIDE}));
    for (unsigned axis = 0; axis < 3; axis++) {
        region low = {volume.memory, xfer_view_slice(volume.view, axis, 0, 3)};
        region high = {volume.memory, xfer_view_slice(volume.view, axis, SIDE - 3, 3)};
        region host = new_region(axis % 2 ? MEMORY_PINNED : MEMORY_GUARDED,
                                 xfer_view_bytes(NULL, payload_of(low.view)));
        expect_copy(host, low);
        expect_copy(high, host);
        fail_transfer(MOST_CALLS);
        assert_ok(xfer_copy(host.view, low.view));
        assert_ok(xfer_copy(high.view, host.view));
        fail_transfer(0);
        assert_as_expected(host.memory);
    }
    assert_as_expected(volume.memory);
}

bool next_strategy(size_t *number)
{
    static const char *const names[] = {"auto", "direct", "staged", "kernel"};
    return *number < COUNT(names) && setenv("XFER_STRATEGY", names[(*number)++], 1) == 0;
}
