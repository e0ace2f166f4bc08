/* Random sequences of acquires, kernels and copies on XFER_AUTO buffers, against plain arrays. The
 * test never orders its queues: that is left to libxfer. */
#include "dice.h"
#include "leasing.h"
#include "model.h"

#include <string.h>

enum {
    ELEMENT = 4,
    WIDTH = 42,
    HEIGHT = 9,
    DEPTH = 4,
    MOST_BYTES = 2 * WIDTH * ELEMENT * HEIGHT * DEPTH,
    MOST_RUNS = 24, /* For a kernel, each is a driver call. */
    STEPS = 50,
    ARENA = 8 * STEPS * MOST_BYTES,
    QUEUES = 3
};

typedef struct {
    xfer_view whole;
    bool linear;
    uint8_t bytes[MOST_BYTES];
    bool stale[2][MOST_BYTES]; /* On the host, and on the device; kept only by acquires of crops. */
} subject;

static struct {
    subject subjects[2];
    xfer_queue *queues[QUEUES];
    /* What has been read so far lands in pinned memory, and what it should be beside that. */
    uint8_t *arena, expected[ARENA];
    size_t used;
} the;

static subject *subject_of(xfer_view view)
{
    return &the.subjects[view.buffer != the.subjects[0].whole.buffer];
}

static xfer_queue *queue_or_host(void)
{
    return one_in(3) ? NULL : RANDOM_OF(the.queues);
}

static xfer_dim3 random_extent(void)
{
    return (xfer_dim3){one_in(3) ? WIDTH : 1 + random_below(WIDTH),
                       one_in(4) ? HEIGHT : 1 + random_below(HEIGHT), 1 + random_below(DEPTH)};
}

static xfer_view random_crop(const subject *s, xfer_dim3 extent)
{
    xfer_dim3 origin = {random_below(WIDTH - extent.x + 1), random_below(HEIGHT - extent.y + 1),
                        random_below(DEPTH - extent.z + 1)};
    return xfer_view_crop(s->whole, origin, extent);
}

/* The same choices give the same shape. */
static xfer_view twist(xfer_view view, size_t choices, const unsigned *order)
{
    if (choices % 4 == 0)
        view = xfer_view_step(view, order[0], 2 + choices / 4 % 2);
    if (choices / 8 % 4 == 0)
        view = xfer_view_flip(view, order[1]);
    if (choices / 32 % 6 == 0)
        view = xfer_view_permute(view, order, 3);
    if (choices / 192 % 6 == 0)
        view = xfer_view_slice(xfer_view_channels(view, 2), 0, choices / 1152 % 2, 1);
    return view;
}

static size_t runs_of(xfer_view view)
{
    bool rows = view.stride[0] == (ptrdiff_t)view.elem_size;
    return payload_of(view) / view.elem_size / (rows ? view.extent[0] : 1);
}

/* Of one shape, in different buffers. */
static void random_pair(xfer_view pair[2])
{
    size_t first = random_below(2);
    do {
        unsigned order[3];
        random_order(order, 3);
        xfer_dim3 extent = random_extent();
        size_t choices = random_below(2304);
        for (size_t i = 0; i < 2; i++)
            pair[i] = twist(random_crop(&the.subjects[first ^ i], extent), choices, order);
    } while (runs_of(pair[0]) > MOST_RUNS);
}

static xfer_view random_view(void)
{
    xfer_view pair[2];
    random_pair(pair);
    if (!subject_of(pair[0])->linear || !one_in(3))
        return pair[0];
    xfer_view bytes = xfer_view_of(pair[0].buffer);
    size_t count = random_size(bytes.extent[0]);
    bytes = slice(bytes, random_below(bytes.extent[0] - count + 1), count);
    size_t pitch = 70 + random_below(300);
    size_t rows = count / pitch % MOST_RUNS;
    return rows < 2 || one_in(2)
               ? bytes
               : xfer_view_as_2d(bytes, 1, (xfer_dim2){random_size(pitch), rows}, (ptrdiff_t)pitch);
}

static void model_transfer(xfer_view view, uint8_t *packed, bool writes)
{
    transfer(NULL, (xfer_lease){.ptr = subject_of(view)->bytes + view.origin}, view, packed,
             writes);
}

/* Pinned memory to write the view from, or to read it into. The model takes the step now. */
static uint8_t *stage(xfer_view view, bool writes)
{
    size_t bytes = payload_of(view);
    uint8_t *expected = the.expected + the.used;
    uint8_t *place = the.arena + the.used;
    require((the.used += bytes) <= ARENA);
    noise_write(place, bytes, noise_fresh());
    memcpy(expected, place, bytes);
    model_transfer(view, expected, writes);
    return place;
}

static xfer_view staged(xfer_view view, bool writes)
{
    return xfer_view_bytes(stage(view, writes), payload_of(view));
}

static void use_lease(xfer_queue *queue, xfer_lease lease, xfer_view view, xfer_access access)
{
    if (access != XFER_DISCARD)
        transfer(queue, lease, view, stage(view, false), false);
    /* What a writer leaves alone must survive. */
    if (access == XFER_WRITE)
        view.extent[0] = 1 + random_below(view.extent[0]);
    if (access != XFER_READ)
        transfer(queue, lease, view, stage(view, true), true);
}

static bool share_a_byte(xfer_view a, xfer_view b)
{
    bool named[MOST_BYTES] = {false};
    cursor c = {.view = a};
    for (size_t left = payload_of(a); left; left--)
        named[(ptrdiff_t)a.origin + next_byte(&c)] = true;
    c = (cursor){.view = b};
    for (size_t left = payload_of(b); left; left--)
        if (named[(ptrdiff_t)b.origin + next_byte(&c)])
            return a.buffer == b.buffer;
    return false;
}

static void two_leases_at_once(void)
{
    xfer_view views[] = {random_view(), random_view()};
    xfer_queue *queues[] = {queue_or_host(), queue_or_host()};
    xfer_access access[] = {(xfer_access)random_below(3), (xfer_access)random_below(3)};
    xfer_lease first = acquire(queues[0], views[0], access[0]);
    xfer_lease second;
    bool early = one_in(2);
    if (early)
        use_lease(queues[0], first, views[0], access[0]);
    xfer_status status = xfer_acquire(queues[1], views[1], access[1], &second);
    bool writes = access[0] != XFER_READ || access[1] != XFER_READ;
    bool conflict = writes && share_a_byte(views[0], views[1]);
    bool mapped = !is_discrete() && !has_host_pointer(XFER_ZERO_COPY);
    bool may_conflict = writes && views[0].buffer == views[1].buffer &&
                        (mapped || (is_discrete() && !queues[0] != !queues[1]));
    require(status == (conflict ? XFER_ERROR_BUSY : XFER_OK) ||
            (may_conflict && status == XFER_ERROR_BUSY));
    if (status == XFER_OK) {
        use_lease(queues[1], second, views[1], access[1]);
        release(second);
    }
    if (!early)
        use_lease(queues[0], first, views[0], access[0]);
    release(first);
}

static void copy_on(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    assert_ok(queue ? xfer_copy_async(queue, dst, src) : xfer_copy(dst, src));
}

static void copy_between_buffers(xfer_queue *queue)
{
    uint8_t packed[MOST_BYTES];
    xfer_view pair[2];
    random_pair(pair);
    model_transfer(pair[1], packed, false);
    model_transfer(pair[0], packed, true);
    copy_on(queue, pair[0], pair[1]);
}

static void fill(xfer_queue *queue, xfer_view view)
{
    uint8_t packed[MOST_BYTES];
    memset(packed, (int)random_below(256), sizeof packed);
    model_transfer(view, packed, true);
    assert_ok(queue ? xfer_fill_async(queue, view, packed, 1) : xfer_fill(view, packed, 1));
}

static void batch(xfer_queue *queue)
{
    xfer_view dst[5];
    xfer_view src[5];
    xfer_view views[5];
    size_t count = 0;
    for (size_t tries = 0; tries < COUNT(views); tries++) {
        bool apart = true;
        views[count] = random_view();
        for (size_t i = 0; i < count; i++)
            apart &= !share_a_byte(views[i], views[count]);
        if (!apart)
            continue;
        bool writes = one_in(2);
        (writes ? dst : src)[count] = views[count];
        (writes ? src : dst)[count] = staged(views[count], writes);
        count++;
    }
    assert_ok(xfer_copy_batch(queue, dst, src, count));
}

static void take_a_step(void)
{
    xfer_queue *queue = queue_or_host();
    xfer_view view = random_view();
    switch (random_below(9)) {
    case 0:
        copy_on(queue, view, staged(view, true));
        break;
    case 1:
        copy_on(queue, staged(view, false), view);
        break;
    case 2:
        copy_between_buffers(queue);
        break;
    case 3:
        fill(queue, view);
        break;
    case 4:
        batch(RANDOM_OF(the.queues));
        break;
    case 5:
        assert_ok(xfer_prefetch(RANDOM_OF(the.queues), view, (xfer_destination)random_below(2)));
        break;
    default:
        two_leases_at_once();
    }
}

static void set_up(bool any_use)
{
    the.arena = xfer_host_ptr(new_buffer(XFER_PINNED, ARENA));
    the.used = 0;
    for (size_t i = 0; i < QUEUES; i++)
        the.queues[i] = i ? new_queue() : new_independent_queue();
    /* With no room to pin, the host's side is pageable. */
    if (one_in(3))
        limit_pool(XFER_PINNED, 1);
    const xfer_dim3 extent = {WIDTH, HEIGHT, DEPTH};
    for (subject *s = the.subjects; s < the.subjects + COUNT(the.subjects); s++) {
        xfer_buffer_desc desc = {
            .elem_size = ELEMENT, .extent = extent, .pitch = XFER_PITCH_PACKED};
        *s = (subject){.linear = any_use && one_in(2)};
        if (s->linear)
            desc = (xfer_buffer_desc){.bytes = MOST_BYTES / 2 + random_below(100)};
        else if (any_use)
            desc.pitch = XFER_PITCH_DEFAULT;
        if (any_use && one_in(2))
            desc.use = (xfer_use){(xfer_host_use)random_below(4), (xfer_device_use)random_below(4),
                                  one_in(2)};
        xfer_view all = xfer_view_of(new_auto(desc));
        s->whole = s->linear ? xfer_view_as_3d(all, ELEMENT, extent, 0, 0) : all;
    }
    for (size_t i = 0; i < COUNT(the.subjects); i++) {
        xfer_view all = xfer_view_of(the.subjects[i].whole.buffer);
        copy_on(any_use ? queue_or_host() : NULL, all, staged(all, true));
    }
}

static void check_all(void)
{
    for (size_t i = 0; i < COUNT(the.subjects); i++) {
        xfer_view all = xfer_view_of(the.subjects[i].whole.buffer);
        xfer_lease lease = acquire(NULL, all, XFER_READ);
        use_lease(NULL, lease, all, XFER_READ);
        release(lease);
    }
    for (size_t i = 0; i < QUEUES; i++)
        assert_ok(xfer_queue_wait(the.queues[i]));
    for (size_t i = 0; i < the.used; i++)
        if (the.arena[i] != the.expected[i])
            fail_test("byte %zu of the %zu that were read or written differs", i, the.used);
}

static void random_sequences_match_plain_arrays(void)
{
    for (size_t n = 0; next_case(&n, TEST_SANITIZED ? 8 : 20);) {
        set_up(true);
        for (size_t step = 0; step < STEPS; step++)
            take_a_step();
        check_all();
    }
}

/* How many bytes the acquire has to move. */
static size_t track(xfer_view view, bool on_device, xfer_access access)
{
    subject *s = subject_of(view);
    size_t stale = 0;
    cursor c = {.view = view};
    for (size_t left = payload_of(view); left; left--) {
        ptrdiff_t at = (ptrdiff_t)view.origin + next_byte(&c);
        stale += s->stale[on_device][at];
        s->stale[on_device][at] = false;
        s->stale[!on_device][at] |= access != XFER_READ;
    }
    return access == XFER_DISCARD || !is_discrete() ? 0 : stale;
}

static void acquires_of_crops_move_the_stale_bytes_and_no_others(void)
{
    for (size_t n = 0; next_case(&n, 6);) {
        set_up(false);
        for (size_t i = 0; i < COUNT(the.subjects); i++)
            release(acquire(the.queues[0], the.subjects[i].whole, XFER_READ));
        for (size_t step = 0; step < STEPS; step++) {
            xfer_queue *queue = one_in(2) ? NULL : RANDOM_OF(the.queues);
            xfer_view view = random_crop(&RANDOM_OF(the.subjects), random_extent());
            xfer_access access = (xfer_access)random_below(3);
            size_t stale = track(view, queue != NULL, access);
            xfer_stats before = copy_stats();
            uint64_t moved = bytes_moved();
            xfer_lease lease = acquire(queue, view, access);
            moved = bytes_moved() - moved;
            /* A box may take two legs, and a kernel may need a table of the rows. */
            xfer_stats made = copy_stats_since(before);
            size_t legs = made.direct.calls + made.staged.calls + made.kernel.calls > 1 ? 2 : 1;
            assert_in_range(moved, stale, legs * stale + (made.kernel.calls ? 8 * KIB : 0));
            require(stale || !moved);
            use_lease(queue, lease, view, access);
            release(lease);
        }
        check_all();
    }
}

static const test_case cases[] = {
    TEST(random_sequences_match_plain_arrays),
    TEST(acquires_of_crops_move_the_stale_bytes_and_no_others),
};

const test_subject mirror_model_subject = SUBJECT("mirror_model", cases);
