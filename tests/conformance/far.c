/* Offsets and pitches that do not fit in 31 or 32 bits, on a GPU with the memory for them. */
#include "shapes.h"
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

#define FAR_BYTES (4 * GIB + 64 * MIB)

static const memory_sort near_sorts[] = {MEMORY_GUARDED, MEMORY_PINNED, MEMORY_DEVICE};

/* It holds zeros and not noise, so that most of its model is never written. */
static test_memory *new_far_memory(void)
{
    static test_memory far;
    far = (test_memory){MEMORY_DEVICE, FAR_BYTES, .buffer = new_buffer(XFER_DEVICE, FAR_BYTES)};
    far.view = xfer_view_of(far.buffer);
    far.model = calloc(FAR_BYTES, 1);
    require(far.model);
    defer(free, far.model);
    assert_ok(xfer_fill(far.view, "", 1));
    return &far;
}

static void assert_far_as_expected(const test_memory *far)
{
    test_memory *part = new_memory(MEMORY_PINNED, 64 * MIB);
    for (size_t offset = 0; offset < FAR_BYTES; offset += part->bytes) {
        restart_time_limit();
        assert_ok(xfer_copy(part->view, slice(far->view, offset, part->bytes)));
        if (memcmp(part->host, far->model + offset, part->bytes) == 0)
            continue;
        size_t i = 0;
        while (part->host[i] == far->model[offset + i])
            i++;
        describe_case("all of the buffer");
        fail_test("byte %#zx is %u, not %u", offset + i, part->host[i], far->model[offset + i]);
    }
}

static xfer_view rows(size_t bytes, size_t count, size_t pitch)
{
    return xfer_view_2d(NULL, 4, (xfer_dim2){bytes / 4, count}, (ptrdiff_t)pitch);
}

/* Gives false past the last. */
static bool far_region(test_memory *far, size_t number, region *out)
{
    const xfer_view box = xfer_view_3d(NULL, 4, (xfer_dim3){75, 20, 6}, 512, 512 * 21);
    const xfer_view columns = xfer_view_permute(rows(256, 65, 64 * MIB + 4), (unsigned[]){1, 0}, 2);
    const struct {
        xfer_view view;
        size_t offset;
    } all[] = {
        {box, 2 * GIB - 30000},
        {box, 3 * GIB + 16},
        {box, 4 * GIB - 30001},
        {box, 4 * GIB + 60 * MIB},
        {xfer_view_permute(box, (unsigned[]){1, 0, 2}, 3), 4 * GIB + 61 * MIB},
        {rows(600, 5, GIB + 512), 1 * MIB},
        {rows(600, 3, 2 * GIB), 2 * MIB},
        {rows(600, 3, 2 * GIB + 17), 3 * MIB + 1},
        {rows(300 * KIB, 2, 4 * GIB + 4), 4 * MIB},
        {xfer_view_flip(rows(12, 2, 4 * GIB + 512), 1), 5 * MIB},
        {rows(4, 4099, MIB + 4), 6 * MIB + 512 * KIB},
        {xfer_view_3d(NULL, 4, (xfer_dim3){75, 20, 3}, 512, 2 * GIB + 512), 7 * MIB},
        {xfer_view_3d(NULL, 4, (xfer_dim3){75, 20, 2}, 512, 4 * GIB + 512), 8 * MIB},
        {columns, 9 * MIB},
    };
    if (number >= COUNT(all))
        return false;
    restart_time_limit();
    *out = place(all[number].view, far, all[number].offset);
    describe_case("far region %zu", number);
    describe_region("in", *out);
    return true;
}

static void copy(xfer_queue *queue, region dst, region src)
{
    expect_copy(dst, src);
    copy_and_wait(queue, dst.view, src.view);
}

static region new_packed(memory_sort sort, region like)
{
    return new_region(sort, xfer_view_bytes(NULL, payload_of(like.view)));
}

static void read_back(xfer_queue *queue, memory_sort sort, region r)
{
    region seen = new_packed(sort, r);
    copy(queue, seen, r);
    assert_as_expected(seen.memory);
}

static void check_copies(test_memory *far, xfer_queue *queue)
{
    region r;
    for (size_t n = 0; far_region(far, n, &r); n++) {
        for (size_t i = 0; i < COUNT(near_sorts); i++) {
            describe_more("\n      with %s", memory_name(near_sorts[i]));
            copy((n + i) % 2 ? queue : NULL, r, new_packed(near_sorts[i], r));
            read_back((n + i) % 2 ? NULL : queue, near_sorts[i], r);
        }
        region neighbour = r;
        neighbour.view.origin += 400 * KIB;
        copy(queue, neighbour, r);
    }
}

static void check_fills(test_memory *far, xfer_queue *queue)
{
    region r;
    for (size_t n = 0; far_region(far, n, &r); n++) {
        const uint8_t pattern[] = {1, 2, 3, (uint8_t)n};
        r.view.origin += 800 * KIB; /* Clear of what the copies wrote. */
        expect_fill(r, pattern, sizeof pattern);
        if (n % 2)
            assert_ok(xfer_fill_async(queue, r.view, pattern, sizeof pattern));
        else
            assert_ok(xfer_fill(r.view, pattern, sizeof pattern));
    }
}

/* Pieces all over the buffer go in from one sort of memory, and out again. */
static void check_batches(test_memory *far, xfer_queue *queue, size_t sort)
{
    enum { PIECES = 129, BYTES = 250 };
    xfer_view sides[3][PIECES];
    test_memory *from = new_memory(near_sorts[sort], (size_t)PIECES * BYTES);
    test_memory *to = new_memory(near_sorts[sort], from->bytes);
    describe_case("batches with %s", memory_name(from->sort));
    for (size_t i = 0; i < PIECES; i++) {
        xfer_view piece = xfer_view_bytes(NULL, BYTES);
        region stops[] = {place(piece, from, i * BYTES),
                          place(piece, far, i * (32 * MIB + 1) + (30 + sort) * MIB),
                          place(piece, to, i * BYTES)};
        expect_copy(stops[1], stops[0]);
        expect_copy(stops[2], stops[1]);
        for (size_t stop = 0; stop < COUNT(stops); stop++)
            sides[stop][i] = stops[stop].view;
    }
    assert_ok(xfer_copy_batch(queue, sides[1], sides[0], PIECES));
    assert_ok(xfer_copy_batch(queue, sides[2], sides[1], PIECES));
    assert_ok(xfer_queue_wait(queue));
    assert_as_expected(to);
}

/* One test, since comparing the whole buffer takes longer than all the rest. */
static void copies_fills_and_batches_beyond_2_and_4_gib(void)
{
    test_memory *far = new_far_memory();
    xfer_queue *queue = new_queue();
    check_copies(far, queue);
    check_fills(far, queue);
    for (size_t sort = 0; sort < COUNT(near_sorts); sort++)
        check_batches(far, queue, sort);
    assert_far_as_expected(far);
}

static const test_case cases[] = {
    TEST_IF(on_a_large_gpu, copies_fills_and_batches_beyond_2_and_4_gib),
};

const test_subject far_subject = SUBJECT("far", cases);
